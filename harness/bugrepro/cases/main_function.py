"""Finds the keywords and defaults of a script's main(), without importing the script."""

import ast
import contextlib
from collections.abc import Iterable

from bugrepro.cases.model import Case, Keywords
from bugrepro.support.errors import UsageError, suggest
from bugrepro.symptoms.source import (
    parse,
)


def _find_main(source: bytes) -> ast.FunctionDef | None:
    tree = parse(source)
    body = tree.body if tree else []
    return next((n for n in body if isinstance(n, ast.FunctionDef) and n.name == "main"), None)


def check_takes(case: Case, script: str, names: Iterable[str], where: str) -> None:
    """Refuses keywords that the script's main() would not really receive."""
    path, source = case.folder / script, case.files[script]
    if (tree := parse(source)) is None:
        return
    if (main := _find_main(source)) is None:
        raise UsageError(f"{where}: {path.name} has no main(). Define main(**keywords) there.")
    for node in tree.body:
        if isinstance(node, ast.Expr) and ast.unparse(node).startswith("main("):
            raise UsageError(
                f"{path}: line {node.lineno} calls main() on import, whatever the inputs are. "
                'Put it under if __name__ == "__main__".'
            )
    known = [argument.arg for argument in (*main.args.args, *main.args.kwonlyargs)]
    for name in names:
        if name not in known and not main.args.kwarg:
            raise UsageError(
                f"{where}: main() in {path.name} has no '{name}'. {suggest(name, known)}"
            )


def main_defaults(source: bytes) -> Keywords:
    """The defaults of main() that are literals."""
    if (main := _find_main(source)) is None:
        return {}
    arguments = main.args
    with_default = arguments.args[len(arguments.args) - len(arguments.defaults) :]
    pairs = zip(
        [*with_default, *arguments.kwonlyargs],
        [*arguments.defaults, *arguments.kw_defaults],
        strict=False,
    )
    defaults = {}
    for argument, default in pairs:
        with contextlib.suppress(ValueError, TypeError):
            if default is not None:
                defaults[argument.arg] = ast.literal_eval(default)
    return defaults

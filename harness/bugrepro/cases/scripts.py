"""What can be known of a script by reading it. The harness never imports one."""

import ast
import contextlib
import functools
import os
import threading
import warnings
from collections.abc import Iterable
from pathlib import Path

from bugrepro.cases.model import Case, Keywords
from bugrepro.errors import UsageError, suggest
from bugrepro.files import read_text

MAX_CASE_BYTES = 100_000_000
MAX_CASE_FILES = 10_000
_PARSING = threading.Lock()


def case_files(case: Case) -> dict[str, bytes]:
    """What the scratch copy of a case holds."""
    paths = [case.path] if case.lone else []
    for folder, subfolders, names in os.walk(case.path, followlinks=True):
        skipped = {"__pycache__", "locks"} if Path(folder) == case.path else {"__pycache__"}
        subfolders[:] = [s for s in subfolders if s not in skipped and not s.startswith(".")]
        paths += [path for name in names if (path := Path(folder, name)).is_file()]
        if len(paths) > MAX_CASE_FILES:
            break
    if len(paths) > MAX_CASE_FILES or sum(path.stat().st_size for path in paths) > MAX_CASE_BYTES:
        raise UsageError(
            f"{case.path}: more than {MAX_CASE_BYTES // 10**6} MB or {MAX_CASE_FILES} files. "
            "Move out what the script does not read."
        )
    return {path.relative_to(case.folder).as_posix(): path.read_bytes() for path in sorted(paths)}


@functools.lru_cache(maxsize=512)
def parse(source: str | bytes) -> ast.Module | None:
    """None for a script that only an older Python reads."""
    # On Python 3.11, two threads that parse at once can fail with a SystemError.
    with (
        _PARSING,
        warnings.catch_warnings(action="ignore"),
        contextlib.suppress(SyntaxError, ValueError),
    ):
        return ast.parse(source)
    return None


def find_main(path: Path) -> ast.FunctionDef | None:
    tree = parse(read_text(path))
    body = tree.body if tree else []
    return next((n for n in body if isinstance(n, ast.FunctionDef) and n.name == "main"), None)


def check_takes(path: Path, names: Iterable[str], where: str) -> None:
    """Refuses keywords that the script's main() would not really receive."""
    if (tree := parse(read_text(path))) is None:
        return
    if (main := find_main(path)) is None:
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


def main_defaults(path: Path) -> Keywords:
    """The defaults of main() that are literals."""
    if (main := find_main(path)) is None:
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


def inferable_defaults(path: Path) -> Keywords:
    """Those for which other values can be made up: booleans, integers and shapes."""

    def is_shape(value: object) -> bool:
        return isinstance(value, tuple | list) and all(type(n) is int and n >= 0 for n in value)

    return {k: v for k, v in main_defaults(path).items() if isinstance(v, int) or is_shape(v)}


def statements_at(source: bytes, line: int) -> list[str]:
    """The statements around a line, outermost first, each as the first line of its code.

    Pythons disagree on which line of a long statement a frame is at; they agree on this.
    """
    if (tree := parse(source)) is None:
        return []
    lines = source.decode("utf-8-sig", "replace").split("\n")
    return [
        lines[node.lineno - 1].strip()
        for node in ast.walk(tree)
        if isinstance(node, ast.stmt) and node.lineno <= line <= (node.end_lineno or 0)
        if node.lineno <= len(lines)
    ]

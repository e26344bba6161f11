"""What to ask a reporter, as far as reading alone can tell."""

import ast
import re
from collections.abc import Iterator

from bugrepro.issues.reading import Reading
from bugrepro.issues.syntax import flaws, names_bound, tree_of, undefined_names
from bugrepro.symptoms.source import times_used

_READS = re.compile(
    r"(?i)(?:^|\.)(?:open|load\w*|\w*read\w*|from_?file|genfromtxt|File|\w*Dataset)$"
)
_FILE = re.compile(r"(?!https?:)[^\n*{}]{1,200}\.[A-Za-z]\w{0,11}")


def obstacles(reading: Reading) -> list[str]:
    """Questions without whose answers there is nothing to run."""
    code = reading.code
    if not code:
        return ["Can you add a short script that shows the problem, with its imports and its data?"]
    if not (tree := tree_of(code)):
        is_old = reading.python and reading.python.value.startswith("2")
        return [] if is_old else [f"Can you post the script again, in one block? {flaws(code)[0]}"]
    if not reading.package:
        return ["Which package is this about? The code imports none.", *gaps(code)]
    steps = [node for node in tree.body if not isinstance(node, ast.FunctionDef | ast.ClassDef)]
    needed = {n.id for step in steps for n in ast.walk(step) if isinstance(n, ast.Name)}
    if "*" not in names_bound(code) and needed.intersection(undefined_names(code)):
        return list(gaps(code))
    if not any(
        isinstance(n, ast.Call | ast.Import | ast.ImportFrom) for s in steps for n in ast.walk(s)
    ):
        return ["How is this code called? It only defines things.", *gaps(code)]
    return []


def gaps(code: str) -> Iterator[str]:
    for name in _files_read(code)[:5]:
        yield f"Can you make up the data of `{name}` in the script? The report does not have it."
    if "*" not in names_bound(code) and (names := undefined_names(code)):
        listed = ", ".join(f"`{name}`" for name in names[:12]) + " and more" * (len(names) > 12)
        verb, word = ("is", "it") if len(names) == 1 else ("are", "them")
        yield f"How {verb} {listed} made? The code uses {word} without defining {word}."


def about_versions(reading: Reading, given: str | None) -> list[str]:
    """`given` is the release that the maintainer named, if any."""
    if reading.releases.bad or given:
        return []
    return [f"Which version of {reading.package or 'the package'} are you using?"]


def _files_read(code: str) -> list[str]:
    found = []
    for node in ast.walk(tree) if (tree := tree_of(code)) else ():
        if isinstance(node, ast.Call) and _READS.search(ast.unparse(node.func)):
            texts = [str(each.value) for each in node.args if isinstance(each, ast.Constant)]
            writes = any(re.fullmatch(r"[wax][bt+]*", text) for text in texts)
            found += [text for text in texts[:1] if _FILE.fullmatch(text) and not writes]
    return [
        name for name in list(dict.fromkeys(found))[:20] if times_used(code.encode(), name) == 1
    ]

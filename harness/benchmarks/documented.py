"""Runs and times each `repro` command in the manual's code blocks, on the real packages."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import examples
from measuring import ROOT, scratch, timed

PAGES = [ROOT / "README.md", ROOT / "docs/guide.md", *sorted(ROOT.glob("docs/*.md"))]
# These need GitHub or a Docker engine. The tests run them on a mock of one and on the other.
_LEFT_TO_THE_TESTS = re.compile(r"github\.com/OWNER|--backend docker")


def run(*names: str) -> None:
    """It needs KERAS_CLONE and HTTPX_CLONE, the paths of clones of those projects."""
    pages = [page for page in dict.fromkeys(PAGES) if not names or page.name in names]
    failed = []
    with scratch() as folder:
        examples.set_up(tree := folder / "keras", PAGES)
        for page in pages:
            commands = list(_commands_in(page.read_text(encoding="utf-8")))
            examples.start_page(tree, page.name, commands)
            failed += [each for each in commands if not _succeeds(each, tree)]
    if failed:
        raise RuntimeError(f"these did not do what the manual says: {failed}")


def _commands_in(text: str) -> Iterator[str]:
    for block in re.findall(r"(?ms)^```\w*\n(.*?)^```", text):
        found = re.findall(r"(?m)^(?:\$ )?(repro .*?)(?: +# .*)?$", block)
        yield from (each for each in found if not _LEFT_TO_THE_TESTS.search(each))


def _succeeds(command: str, tree: Path) -> bool:
    line = command.replace("~/src/keras", str(tree)).replace("cases/keras-", f"{ROOT}/cases/keras-")
    variables = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    if command.startswith("repro cache"):  # not on the user's own
        variables["REPRO_CACHE_DIR"] = str(tree.parent / "cache")
    is_the_gate = command.startswith("repro run") and "--source" in command
    try:
        words = ["bash", "-c", line]
        seconds = timed(words, codes=[int(is_the_gate)], cwd=tree, **variables).seconds
    except RuntimeError as error:
        print(error, flush=True)
        return False
    print(f"{seconds:6.1f} s  {command}", flush=True)
    return True

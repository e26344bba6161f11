"""Between two environments: the harness against a loop that makes a venv for each mixture."""

import json
import subprocess
import sys
import time
from pathlib import Path

from bugrepro.search.smallest import smallest
from measuring import REPRO, compare, scratch, timed, until

_UV = (sys.executable, "-m", "uv")
_PROJECT = "starlette==0.27.0 httpx uvicorn sqlalchemy alembic pandas requests rich jinja2 pytest"
_DAYS = {"good.txt": "2023-06-01", "bad.txt": "2025-01-10"}
SCRIPT = """
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse
from starlette.routing import Route
from starlette.testclient import TestClient

app = Starlette(routes=[Route("/", lambda request: PlainTextResponse("hello"))])
assert TestClient(app).get("/").text == "hello"
"""


def environments() -> None:
    """Until the package is named: from empty caches, and again with an edited script."""
    with scratch() as folder:
        (folder / "project.in").write_text("\n".join(_PROJECT.split()))
        for name, day in _DAYS.items():
            flags = ["--no-cache", "--no-annotate", "--no-header", f"--exclude-newer={day}"]
            timed([*_UV, "pip", "compile", "project.in", "-o", name, *flags], cwd=folder)
        # The loop is given its Python, so the harness gets its own beforehand.
        python = "{}.{}".format(*sys.version_info)
        (folder / "empty.py").write_text("assert True")
        command = [*REPRO, "run", "empty.py", "--python", python]
        timed(command, codes=(0, 1, 125), cwd=folder, REPRO_CACHE_DIR=str(folder / "cache"))
        for work in ("from empty caches", "with an edited script"):
            (folder / "bug.py").write_text(f"{SCRIPT}# {work}\n")
            compare(f"two environments, {work}", _by_the_harness(folder, python), _by_hand(folder))


def _by_the_harness(folder: Path, python: str) -> float:
    command = [*REPRO, "bisect", "bug.py", "--good=good.txt", "--bad=bad.txt", "--json=found.json"]
    cache = str(folder / "cache")
    named = until(
        [*command, f"--python={python}"], "found the cause", cwd=folder, REPRO_CACHE_DIR=cache
    )
    found = json.loads((folder / "found.json").read_text())
    assert [(b["package"], b["after"]) for b in found["boundaries"]] == [("httpx", "0.28.0")]
    print(f"{found['upgrade']['differences']} differences, {found['upgrade']['probes']} mixtures")
    return named


def _by_hand(folder: Path) -> float:
    """It is given the harness's own search, and runs each mixture once."""
    started, cache = time.perf_counter(), str(folder / "uv")
    lists = ((folder / name).read_text().split() for name in _DAYS)
    good, bad = ({line.partition("==")[0]: line for line in lines} for lines in lists)

    def fails(names: list[str]) -> bool:
        pins = [(bad if name in names else good).get(name) for name in {*good, *bad}]
        timed(
            [*_UV, "venv", "--clear", "-p", sys.executable, "env"], cwd=folder, UV_CACHE_DIR=cache
        )
        install = [*_UV, "pip", "install", "--no-deps", "-p", "env", *filter(None, pins)]
        timed(install, cwd=folder, UV_CACHE_DIR=cache)
        run = subprocess.run(["env/bin/python", "bug.py"], cwd=folder, capture_output=True)
        return bool(run.returncode)

    changed = sorted(name for name in {*good, *bad} if good.get(name) != bad.get(name))
    assert not fails([]) and fails(changed)
    assert smallest(changed, lambda selections: list(map(fails, selections))) == ["httpx"]
    return time.perf_counter() - started

"""From empty caches: the harness against what a maintainer would otherwise write."""

import json
import socket
import sys

from packaging.version import Version

from bugrepro.search.bisection import Answer, next_positions
from by_hand import install_and_run, interpreter
from measuring import REPRO, ROOT, compare, scratch, timed

MATRIX_CASE, MATRIX_RELEASES = "tf-from-generator-rank", ">=2.2,<2.8"
BISECT_CASE, BISECT_RELEASES, BISECT_BAD = "tf-lcm-int8", ">=2.6,<2.15", "2.8.0"
_NOXFILE = """
import json
import nox

for cell in json.load(open("cells.json")):
    @nox.session(name=cell["release"], python=cell["interpreter"], venv_backend="venv")
    def release(session, cell=cell):
        session.install(*(f"{name}=={version}" for name, version in cell["packages"].items()))
        session.run("python", cell["script"], success_codes=[1])
"""


def matrix() -> None:
    """The baseline is given its interpreters and working pins for nothing."""
    with scratch() as folder:
        cache, results = folder / "cache", folder / "results.json"
        command = [*REPRO, "matrix", MATRIX_CASE, "--releases", MATRIX_RELEASES, "--minors"]
        ours = timed([*command, "--json", results], REPRO_CACHE_DIR=str(cache))
        script = str(ROOT / "cases" / MATRIX_CASE / "repro.py")
        cells = [
            {**cell, "interpreter": interpreter(cache, cell["python"]), "script": script}
            for cell in json.loads(results.read_text())["cells"]
        ]
        (folder / "cells.json").write_text(json.dumps(cells))
        (folder / "noxfile.py").write_text(_NOXFILE)
        theirs = timed(
            [sys.executable, "-m", "nox"],
            cwd=folder,
            PIP_CACHE_DIR=str(folder / "pip"),
            PIP_CONSTRAINT="/dev/null",
        )
    compare(f"cold matrix of {len(cells)} releases", ours.seconds, theirs.seconds)


def bisect() -> None:
    """The loop is given the interpreters and the dates, and tests no blame.

    It is timed at the end of the bare search, and again after the releases that backports took.
    """
    with scratch() as folder:
        cache, results = folder / "cache", folder / "results.json"
        command = [*REPRO, "bisect", BISECT_CASE]
        command += ["--releases", BISECT_RELEASES, "--bad", BISECT_BAD]
        ours = timed([*command, "--json", results], REPRO_CACHE_DIR=str(cache))
        # A list of releases is trusted only once a second command has got the same one.
        second = timed(command, REPRO_CACHE_DIR=str(cache))
        with socket.socket() as closed:
            closed.bind(("127.0.0.1", 0))  # as a proxy, it refuses every use of the network
            proxy = f"http://127.0.0.1:{closed.getsockname()[1]}"
            third = timed(command, REPRO_CACHE_DIR=str(cache), https_proxy=proxy)
        print(f"the same bisect again: {second.seconds:.2f} s", flush=True)
        print(f"a third time, with no network: {third.seconds:.2f} s", flush=True)
        found, script = json.loads(results.read_text()), ROOT / "cases" / BISECT_CASE / "repro.py"
        cells = {cell["release"]: cell for cell in found["cells"]}
        listed = (name for span in found["ranges"] for name in (*span["run"], *span["inferred"]))
        releases = sorted(listed, key=Version)
        start = releases.index(BISECT_BAD)
        known: dict[int, Answer] = {}
        wanted, seconds = [start], 0.0
        while wanted:
            cell = cells.pop(releases[wanted[0]])
            seconds += install_and_run(cell, script, cache, folder)
            known[wanted[0]] = Answer.GOOD if cell["verdict"] == "passed" else Answer.BAD
            wanted = next_positions(known, len(releases), start)
        compare(f"cold bisect, the loop on {len(known)} releases", ours.seconds, seconds)
        seconds += sum(install_and_run(cell, script, cache, folder) for cell in cells.values())
        ran = len(found["cells"])
        compare(f"the loop on all {ran}, each installed and run once", ours.seconds, seconds)

"""How long a triage takes, against doing the same by hand."""

import json
import time
from pathlib import Path

from bugrepro.support.settings import load_settings
from by_hand import install_and_run
from measuring import REPRO, ROOT, compare, scratch, timed, until

REPORT = ROOT / "docs" / "example-issue.md"


def first_answer() -> None:
    """Until it has said that the bug reproduces, and what the newest release does."""
    for backend in ("tensorflow", "jax"):
        with scratch() as folder:
            cache, results = folder / "cache", folder / "results.json"
            command = [*REPRO, "triage", str(REPORT), "--env", f"KERAS_BACKEND={backend}"]
            command += ["--json", str(results)]
            ours = until(command, "on the newest release", stop=True, REPRO_CACHE_DIR=str(cache))
            found = json.loads(results.read_text())
            (script := folder / "bug.py").write_text(found["triage"]["script"])
            cells = [cell for cell in found["cells"] if cell["release"]][:2]
            theirs = sum(install_and_run(cell, script, cache, folder) for cell in cells)
        compare(f"triage on {backend}, to its first answer", ours, theirs)


def warm() -> None:
    """The environments exist, but the script is new, so no run of it is stored."""
    with scratch() as folder:
        results = folder / "results.json"
        timed([*REPRO, "triage", REPORT])
        quick = timed([*REPRO, "triage", _as_new(folder), "--quick"]).seconds
        ours = timed([*REPRO, "triage", _as_new(folder), "--json", results]).seconds
        found = json.loads(results.read_text())
        if found["triage"]["undone"] or any(cell["stored"] for cell in found["cells"]):
            raise RuntimeError("the triage did not do all of its work")
        (script := folder / "bug.py").write_text(found["triage"]["script"])
        cell = next(each for each in found["cells"] if each["release"] == found["triage"]["bad"])
        cache = Path(load_settings().cache)
        install_and_run(cell, script, cache, folder)
        plain = [folder / "plain" / "bin" / "python", script]
        theirs = min(timed(plain, codes=[1], **cell["variables"]).seconds for _ in range(3))
    compare("warm triage, against one plain run", ours, theirs)
    compare("  with --quick", quick, theirs)


def _as_new(folder: Path) -> Path:
    new = f"```\nnew = {time.time_ns()}\n"
    (report := folder / "report.md").write_text(REPORT.read_text().replace("```\n", new, 1))
    return report

"""One script on every release of a pure-Python package, from empty caches."""

import functools
import json
import sys
from pathlib import Path
from typing import Any

from bugrepro.environments.planning.releases import Release, all_releases
from bugrepro.environments.store.sizes import Sizes, total
from bugrepro.execution.engine import Engine
from bugrepro.support.settings import load_settings
from by_hand import interpreter
from measuring import REPRO, ROOT, compare, scratch, timed

SCRIPT = ROOT / "cases" / "keras-loss-dict-order" / "repro.py"


def keras() -> None:
    """The loop is given its interpreters, its dates and what Keras forgot to require."""
    with scratch() as folder:
        cache, results, script = folder / "cache", folder / "results.json", folder / "bug.py"
        script.write_bytes(SCRIPT.read_bytes())
        command = [*REPRO, "matrix", str(script), "--package=keras", "--env=KERAS_BACKEND=jax"]
        command += ["--bad=3.6.0", "--json", str(results)]
        ours = timed([*command, "--releases=>=3,<4"], REPRO_CACHE_DIR=str(cache))
        cells = json.loads(results.read_text())["cells"]
        print(
            f"the sweep peaks at {ours.family_peak_bytes / 1e9:.1f} GB of memory, and leaves "
            f"{total(Sizes(cache).update()) / 1e9:.2f} GB in the cache"
        )
        theirs = sum(_uv_run(cell, script, cache, folder) for cell in cells)
    compare(f"a script on {len(cells)} releases of Keras 3", ours.seconds, theirs)


def _uv_run(cell: dict[str, Any], script: Path, cache: Path, folder: Path) -> float:
    release = next(each for each in _keras_releases() if str(each.version) == cell["release"])
    command = [sys.executable, "-m", "uv", "run", "--no-project"]
    command += ["-p", interpreter(cache, cell["python"])]
    command += [f"--exclude-newer={release.uploaded():%Y-%m-%d}T23:59:59Z"]
    command += [f"--with={name}" for name in (release.requirement, "jax[cpu]", "packaging")]
    variables = {"UV_CACHE_DIR": str(folder / "uv"), "KERAS_BACKEND": "jax"}
    # What a release does beside the dependencies of its day is not what is measured here.
    return timed([*command, script], codes=[0, 1], cwd=folder, **variables).seconds


@functools.cache
def _keras_releases() -> list[Release]:
    engine = Engine(load_settings())
    return all_releases(engine.index.files, engine.profiles.of("keras"), "keras")

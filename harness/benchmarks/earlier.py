"""From empty caches: today's harness against the first release."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from bugrepro.environments.store.sizes import Sizes, total
from measuring import REPRO, ROOT, compare, scratch, timed

FIRST_RELEASE = "a7b6270"
CASE = "keras-loss-dict-order"
# The first release finds no working jax by itself.
_ON_JAX = ["--env", "KERAS_BACKEND=jax"]
_NEEDED_ON_JAX = ["--requires", "jax[cpu]", "--requires", "packaging"]


def keras_bisect() -> None:
    for backend, flags, needed in (("TensorFlow", [], []), ("jax", _ON_JAX, _NEEDED_ON_JAX)):
        with scratch() as folder:
            script = shutil.copy(ROOT / "cases" / CASE / "repro.py", folder / "bug.py")
            words = ["bisect", str(script), "--package", "keras", "--bad", "3.6.0", *flags]
            _side_by_side(f"bisect of a Keras bug on {backend}", folder, words, needed)


def keras_commit() -> None:
    if not (clone := os.environ.get("KERAS_CLONE")):
        sys.exit("Set KERAS_CLONE to a clone of Keras, with its tags.")
    with scratch() as folder:
        words = ["bisect", CASE, "--releases", ">=3.4.1,<=3.5.0", "--bad", "3.5.0", "--repo", clone]
        _side_by_side("the commit that began a Keras bug", folder, words, [])


def _side_by_side(work: str, folder: Path, words: list[str], needed: list[str]) -> None:
    (old := folder / "first-release").mkdir()
    archive = subprocess.run(
        ["git", "archive", FIRST_RELEASE], cwd=ROOT, check=True, capture_output=True
    )
    subprocess.run(["tar", "-x", "-C", old], input=archive.stdout, check=True)
    seconds, sizes, answers = [], [], []
    for source, more in ((ROOT, []), (old, needed)):
        cache, results = folder / "cache", folder / "results.json"
        command = [*REPRO, *words, *more, "--json", str(results)]
        variables = {"REPRO_CACHE_DIR": str(cache), "PYTHONPATH": str(source / "harness")}
        seconds.append(timed(command, cwd=source, **variables).seconds)  # type: ignore[arg-type]
        sizes.append(f"{total(Sizes(cache).update()) / 1e9:.1f} GB")
        found = json.loads(results.read_text())["boundaries"]
        answers.append([(each["before"], each["after"], each["blame"]) for each in found])
        shutil.rmtree(cache)
    compare(work, *seconds)
    print(f"  on disk: {' against '.join(sizes)}", flush=True)
    if answers[0] != answers[1]:
        raise RuntimeError(f"the answers differ: {answers}")

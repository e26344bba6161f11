"""What every benchmark needs: empty caches, timed commands and a row to print."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parents[2]
REPRO = (sys.executable, "-m", "bugrepro")


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: int  # of the process itself
    family_peak_bytes: int  # with all below it; what forks share counts once


def environment(**variables: str) -> dict[str, str]:
    return {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"} | variables


def timed(
    command: Sequence[str | Path],
    *,
    codes: Sequence[int] = (0,),
    cwd: Path = ROOT,
    **variables: str,
) -> Cost:
    """A command that ends in another way than expected has measured nothing, so that raises."""
    own = family = 0
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        started = time.perf_counter()
        child = subprocess.Popen(
            command, cwd=cwd, env=environment(**variables), stdout=log, stderr=log
        )
        watched = psutil.Process(child.pid)
        while True:
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(1)
                break
            with contextlib.suppress(psutil.Error):
                own = max(own, watched.memory_info().rss)
                below = watched.children(recursive=True)
                family = max(family, sum(p.memory_full_info().pss for p in (watched, *below)))
        seconds = time.perf_counter() - started
        if child.returncode not in codes:
            log.seek(0)
            raise RuntimeError(f"{command} exited with {child.returncode}:\n{log.read()[-3000:]}")
    return Cost(seconds, own, family)


def until(
    command: Sequence[str], words: str, *, cwd: Path = ROOT, stop: bool = False, **variables: str
) -> float:
    """The seconds until its progress has these words. Unless it is to `stop`, it then goes on."""
    started, own = time.perf_counter(), environment(**variables)
    with subprocess.Popen(
        command, cwd=cwd, env=own, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as child:
        assert child.stderr
        next(line for line in child.stderr if words in line)
        seconds = time.perf_counter() - started
        if stop:
            child.terminate()
        child.communicate()
    return seconds


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="repro-bench-") as folder:
        yield Path(folder)


def compare(work: str, ours: float, baseline: float) -> None:
    ratio = f"{baseline / ours:.2f} times as fast"
    ratio = ratio if ours <= baseline else f"{ours / baseline:.2f} times as long"
    print(f"{work}: {ours:.1f} s against {baseline:.1f} s, {ratio}", flush=True)

"""Installs conda-forge packages for Linux into a prefix.

py-rattler runs in a child process, because a download in progress cannot be cancelled otherwise.
"""

import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from bugrepro.errors import Conflict, Fault
from bugrepro.processes import run_tool

_NO_SOLUTION = 3


def install_prefix(specs: Sequence[str], prefix: Path, seen_as: str, channel: str) -> None:
    """`seen_as` is the path under which the prefix will be used."""
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=prefix.parent, prefix=prefix.name) as downloads:
        # -P: a script in the working directory must not stand in for a module.
        done = run_tool(
            [sys.executable, "-P", "-m", __name__, channel, prefix, seen_as, downloads, *specs]
        )
    if done.code:
        kind = Conflict if done.code == _NO_SOLUTION else Fault
        raise kind(f"{specs[0]} could not be installed from conda-forge: {done.summary(300)}")


async def _install(channel: str, prefix: str, seen_as: str, downloads: str, *specs: str) -> int:
    import rattler
    from rattler.exceptions import SolverError

    # Fixed, so that one prefix serves this machine and any container.
    system = {"__unix": "0", "__linux": "4.18", "__glibc": "2.28"}
    try:
        records = await rattler.solve(
            [channel],
            specs,
            gateway=rattler.Gateway(cache_dir=Path(downloads)),
            platforms=["linux-64", "noarch"],
            virtual_packages=[
                rattler.GenericVirtualPackage(
                    rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
                )
                for name, version in system.items()
            ],
        )
        await rattler.install(
            records,
            prefix,
            cache_dir=Path(downloads),
            platform=rattler.Subdir("linux-64"),
            show_progress=False,
            alternative_target_prefix=seen_as,
        )
    except Exception as error:
        print(error, flush=True)
        return _NO_SOLUTION if isinstance(error, SolverError) else 1
    return 0


if __name__ == "__main__":
    import asyncio
    import os

    # Skips the interpreter's shutdown, which races with rattler's own threads.
    os._exit(asyncio.run(_install(*sys.argv[1:])))

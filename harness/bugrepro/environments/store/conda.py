"""Installs conda-forge packages for Linux into a prefix.

py-rattler runs in a child process, because a download in progress cannot be cancelled otherwise.
"""

import os
import re
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from bugrepro.support import network
from bugrepro.support.errors import TransientError, Unresolvable
from bugrepro.support.processes import run_tool
from bugrepro.support.settings import Settings, redact_channel

_TOO_NEW = 3
# rattler's time limit is for a whole download, not for a silence, and a package may be 500 MB.
_TIMEOUTS_PER_DOWNLOAD = 20


def install_prefix(specs: Sequence[str], prefix: Path, seen_as: str, channel: str) -> None:
    """`seen_as` is the path under which the prefix will be used."""
    prefix.parent.mkdir(parents=True, exist_ok=True)
    search_path = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    with tempfile.TemporaryDirectory(dir=prefix.parent, prefix=prefix.name) as downloads:
        (trusted := Path(downloads, "trusted.pem")).write_bytes(network.certificates())
        own = {
            "SSL_CERT_FILE": str(trusted),
            # Not an argument, which would show its credentials in the list of processes.
            "REPRO_CONDA_CHANNEL": os.path.abspath(channel) if channel[0] == "." else channel,
            "PYTHONPATH": os.pathsep.join(os.path.abspath(each) for each in search_path if each),
        }
        done = run_tool(
            [sys.executable, "-m", __name__, prefix, seen_as, downloads, *specs],
            variables={**os.environ, **own},
        )
    if done.code:
        source = channel if channel == Settings.channel else f"{channel} (REPRO_CONDA_CHANNEL)"
        reason = f"{specs[0]} could not be installed from {source}: {done.summary(300)}"
        if "certificate" in done.output.lower():
            reason += f". {network.CERTIFICATE_ADVICE}"
        raise (Unresolvable if done.code == _TOO_NEW else TransientError)(redact_channel(reason))


async def _install(channel: str, prefix: str, seen_as: str, downloads: str, *specs: str) -> int:
    import rattler

    # Fixed, so that one prefix serves this machine and any container.
    system = {"__unix": "0", "__linux": "4.18", "__glibc": "2.28"}
    platforms = [rattler.Subdir("linux-64"), rattler.Subdir("noarch")]
    timeout = _TIMEOUTS_PER_DOWNLOAD * network.timeout_seconds()
    try:
        client = rattler.Client.default_client(network.retries(), timeout=timeout)
        gateway = rattler.Gateway(cache_dir=Path(downloads), client=client)
        wanted = re.fullmatch(r"(\S+) ([\d.]+)\.\*", specs[0])
        # Only this is sure to be no fault. To the solver, a missing page is a missing package.
        if wanted:
            listed = await gateway.query([channel], platforms, [wanted[1]], recursive=False)
            newest = max((record.version for part in listed for record in part), default=None)
            if newest and newest < rattler.Version(wanted[2]):
                print(f"the newest there is {newest}", flush=True)
                return _TOO_NEW
        records = await rattler.solve(
            [channel],
            specs,
            gateway=gateway,
            platforms=platforms,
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
            client=client,
        )
    except Exception as error:
        print(error, flush=True)
        return 1
    return 0


if __name__ == "__main__":
    import asyncio

    # Skips the interpreter's shutdown, which races with rattler's own threads.
    os._exit(asyncio.run(_install(os.environ["REPRO_CONDA_CHANNEL"], *sys.argv[1:])))

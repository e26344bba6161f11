"""Builds ./env from environment.json and requirements.txt. It needs py-rattler and uv."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import rattler

HERE = Path(__file__).resolve().parent
ENV = HERE / "env"
RECIPE = json.loads((HERE / "environment.json").read_text(encoding="utf-8"))


async def from_conda_forge(prefix: Path, *specs: str) -> None:
    channel = os.environ.get("REPRO_CONDA_CHANNEL") or RECIPE["channel"]
    client = rattler.Client.default_client(timeout=600)
    with tempfile.TemporaryDirectory(dir=HERE) as downloads:
        records = await rattler.solve(
            [channel],
            specs,
            gateway=rattler.Gateway(cache_dir=Path(downloads), client=client),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(
            records, prefix, cache_dir=Path(downloads), show_progress=False, client=client
        )


def run(*command: object) -> None:
    subprocess.run([str(word) for word in command], check=True, cwd=HERE)


async def main() -> None:
    python = f"python {RECIPE['python']}.*"
    install = ["install", "--no-deps", "--require-hashes", "-r", "requirements.txt"]
    install += ["--index-url", RECIPE["index_url"]] if RECIPE["index_url"] else []
    install += [f"--extra-index-url={address}" for address in RECIPE["other_indexes"]]
    install += ["--find-links", "wheels"] if (HERE / "wheels").exists() else []
    if RECIPE["python"].startswith("2."):
        await from_conda_forge(ENV, python, "pip")
        run(ENV / "bin/python", "-m", "pip", *install)
    else:
        await from_conda_forge(HERE / "python", python)
        uv = [sys.executable, "-m", "uv", "--no-config"]
        run(*uv, "venv", "--clear", "--python", HERE / "python/bin/python", ENV)
        install += ["--index-strategy=unsafe-best-match"]  # safe, since each file has its hash
        try:
            # The date gives source distributions the build tools of their time.
            run(*uv, "pip", *install, "--python", ENV, *RECIPE["date_flags"])
        except subprocess.CalledProcessError:
            run(*uv, "pip", *install, "--python", ENV)
    for name, package in RECIPE["libraries"].items():
        await from_conda_forge(HERE / "unpacked", package)
        (ENV / "libraries").mkdir(exist_ok=True)
        shutil.copy(HERE / "unpacked/lib" / name, ENV / "libraries")
        shutil.rmtree(HERE / "unpacked")


if __name__ == "__main__":
    asyncio.run(main())
    # Skips the interpreter's shutdown, which races with rattler's own threads.
    os._exit(0)

"""The machine that scripts run on."""

import os
import platform
import re
from pathlib import Path

from bugrepro.environments.store.model import Host
from bugrepro.support import cgroups
from bugrepro.support.settings import usable_cores


def this_host() -> Host:
    cpu = dict(re.findall(r"(?m)^(model name|flags)\s*: (.*)$", Path("/proc/cpuinfo").read_text()))
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return Host(
        cores=usable_cores(),
        cpu=cpu.get("model name", platform.machine()),
        cpu_flags=tuple(sorted(cpu.get("flags", "").split())),
        gpu=gpu_is_visible(len(list(Path("/dev").glob("nvidia[0-9]*")))),
        glibc=platform.libc_ver()[1],
        memory=min(memory, cgroups.memory_limit() or memory),
    )


def gpu_is_visible(devices: int) -> bool:
    """CUDA stops reading CUDA_VISIBLE_DEVICES at the first entry that names no device."""
    first = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0].strip()
    if re.fullmatch(r"[0-9]{1,9}", first):
        return int(first) < devices
    return devices > 0 and first.startswith(("GPU-", "MIG-"))

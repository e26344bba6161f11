"""The machine that scripts run on."""

import os
import platform
import re
from pathlib import Path

from bugrepro.settings import usable_cores
from bugrepro.store.model import Host


def this_host() -> Host:
    cpu = dict(re.findall(r"(?m)^(model name|flags)\s*: (.*)$", Path("/proc/cpuinfo").read_text()))
    return Host(
        cores=usable_cores(),
        cpu=cpu.get("model name", platform.machine()),
        cpu_flags=tuple(sorted(cpu.get("flags", "").split())),
        gpu=any(Path("/dev").glob("nvidia[0-9]*")),
        glibc=platform.libc_ver()[1],
        memory=os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"),
    )

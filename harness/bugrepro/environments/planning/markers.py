"""Environment markers, judged for where scripts run and not for the harness's own machine."""

from packaging.requirements import Requirement

from bugrepro.support.python_versions import minor_of

_SYSTEM = {
    "sys_platform": "linux",
    "platform_system": "Linux",
    "platform_machine": "x86_64",
    "os_name": "posix",
}


def applies(requirement: Requirement, python: str, extra: str = "") -> bool:
    minor = minor_of(python)
    target = {**_SYSTEM, "python_version": minor, "python_full_version": f"{minor}.99"}
    return not requirement.marker or requirement.marker.evaluate({**target, "extra": extra})

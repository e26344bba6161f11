"""Refuses a job that this machine cannot run as it is meant."""

from bugrepro.environments.store.model import Host
from bugrepro.execution.backends.base import Backend
from bugrepro.execution.job import Job
from bugrepro.support.errors import Untestable
from bugrepro.support.settings import Settings


def check_host(job: Job, host: Host, settings: Settings, backend: Backend) -> None:
    needs = job.needs
    if host.cores < needs.cores:
        raise Untestable(f"the case needs {needs.cores} cores, and this host has {host.cores}")
    if lacking := sorted(set(needs.cpu_flags) - set(host.cpu_flags)):
        raise Untestable(f"the case needs a CPU with {', '.join(lacking)}")
    if needs.gpu and settings.backend == "sandbox":
        raise Untestable("the case needs a GPU, and the sandbox has none")
    if needs.gpu and not host.gpu:
        raise Untestable("the case needs a GPU, and none is visible here")
    for repair in job.setup.repairs if settings.backend != "docker" else ():
        if not (backend.suits(repair) or repair.loader):
            raise Untestable(
                f"it needs glibc {repair.glibc} and this system has {host.glibc}: "
                f"{repair.reason}. Use the Docker backend: --backend docker"
            )

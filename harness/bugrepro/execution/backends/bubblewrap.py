"""The command line that runs a stranger's code under bubblewrap, with no root and no daemon."""

import functools
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from bugrepro.environments.store.interpreters import Interpreters
from bugrepro.environments.store.model import Command
from bugrepro.execution.backends.base import MAX_PROCESSES, NOBODY, WORKER
from bugrepro.support.errors import NoAnswer
from bugrepro.support.files import write_atomically
from bugrepro.support.processes import run_tool

# The only places that can be written to. Their files are held in memory.
TEMPORARY_FOLDERS = ("/tmp", "/var/tmp", "/dev/shm")
# Exists only inside, and so tells a sandbox that is set up from one that is still starting.
MARK = "/.sandbox"
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64")
# What programs look up on any system. None of it tells of the user or the network.
_DESCRIPTIONS = (
    *("/etc/ld.so.cache", "/etc/ld.so.conf", "/etc/ld.so.conf.d", "/etc/alternatives"),
    *("/etc/protocols", "/etc/services", "/etc/rpc", "/etc/mime.types", "/etc/magic"),
    *("/etc/localtime", "/etc/timezone", "/etc/locale.alias", "/etc/fonts", "/etc/terminfo"),
    *("/etc/os-release", "/etc/lsb-release", "/etc/debian_version", "/etc/redhat-release"),
    *("/sys/devices/system/cpu", "/sys/devices/system/node", "/sys/kernel/mm/transparent_hugepage"),
)
_FOR_THE_NETWORK = ("/etc/resolv.conf", "/etc/hosts", "/etc/ssl/certs", "/etc/pki/tls/certs")
_OWN_FILES = {
    "passwd": f"nobody:x:{NOBODY}:{NOBODY}::/tmp:/bin/sh\n",
    "group": f"nogroup:x:{NOBODY}:\n",
    "hostname": "sandbox\n",
    "hosts": "127.0.0.1 localhost sandbox\n::1 localhost\n",
}


class NoSandbox(NoAnswer):
    """This system does not let bubblewrap work."""


@dataclass(frozen=True)
class Bubblewrap:
    program: str
    interpreters: Path

    @classmethod
    def find(cls, interpreters: Interpreters) -> "Bubblewrap":
        """The system's own comes first, since some systems let only that one work."""
        folder = interpreters.folder.resolve()
        for name, text in _OWN_FILES.items():
            if not (path := folder / "etc" / name).exists():
                write_atomically(path, text.encode())
                path.chmod(0o644)
        for path in (folder, folder / "etc"):  # a sandbox that root starts runs as another user
            path.chmod(path.stat().st_mode | 0o055)
        if (own := shutil.which("bwrap")) and not _refusal(
            found := cls(os.path.abspath(own), folder)
        ):
            return found
        found = cls(str(interpreters.program("bubblewrap", "bwrap").resolve()), folder)
        if refusal := _refusal(found):
            raise NoSandbox(
                f"the sandbox cannot start here ({refusal}). It needs user namespaces: see "
                "docs/sandbox.md, or use --backend docker."
            )
        return found

    def words(self, command: Command, *, memory: int, info: int | None = None) -> list[str]:
        """It sees the system's programs, the interpreters, and only what it names as readable.

        The id of the sandbox's first process is written to the descriptor `info`.
        """
        system = [*_SYSTEM, *_DESCRIPTIONS, *(_FOR_THE_NETWORK if command.network else ())]
        readable = [str(self.interpreters), *command.readable]
        flags = ["--unshare-all", "--unshare-user", "--disable-userns", "--hostname", "sandbox"]
        flags += ["--uid", str(NOBODY), "--gid", str(NOBODY), "--cap-drop", "ALL"]
        flags += ["--die-with-parent", "--new-session", "--clearenv", "--dir", MARK]
        if info is not None:
            flags += ["--info-fd", str(info)]
        if command.network:
            flags.append("--share-net")
        for name in _OWN_FILES:
            flags += ["--ro-bind", f"{self.interpreters}/etc/{name}", f"/etc/{name}"]
        flags += [*_shown(system), "--proc", "/proc", "--dev", "/dev"]
        for path in TEMPORARY_FOLDERS:
            flags += ["--size", str(memory), "--tmpfs", path]
        for path in (hidden := _private_places()):
            flags += ["--tmpfs", path]
        flags += _shown(readable)
        for path in ("/", "/dev", *hidden):
            flags += ["--remount-ro", path]
        # The limit is set inside, where only the sandbox's own processes count. The variables
        # come after it, since one such as LD_PRELOAD can start code.
        limited = ["/usr/bin/prlimit", f"--nproc={MAX_PROCESSES}", "--", "/usr/bin/env"]
        limited += [*map("=".join, command.variables.items()), "/bin/sh", "-c", 'exec "$@"', "sh"]
        words = [self.program, *flags, "--chdir", "/tmp", "--", *limited, *command.words]
        if os.getuid() == 0:
            return [*self._as_nobody([*system, *readable, self.program]), *words]
        return words

    def _as_nobody(self, readable: list[str]) -> list[str]:
        """Root would still be root to the kernel: free of limits, and the owner of /proc/sys.

        The paths are mounted anew first, since they may lie in a folder that only root can enter.
        """
        flags = ["--die-with-parent", "--bind", "/proc", "/proc", "--dev", "/dev", "--dir", "/tmp"]
        for path in readable:
            flags += ["--dir", os.path.dirname(path), *_shown([path])]
        flags += ["--cap-drop", "ALL", "--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"]
        user = [f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", "--inh-caps=-all"]
        return [self.program, *flags, "--chdir", "/", "--", "/usr/bin/setpriv", *user, "--"]


def _shown(paths: list[str]) -> list[str]:
    return [word for path in paths for word in ("--ro-bind-try", path, path)]


def _private_places() -> list[str]:
    """In a container, a user's home or project is often under /usr."""
    places = {os.path.realpath(os.path.expanduser("~")), os.getcwd(), "/usr/src", "/usr/local/etc"}
    programs = ("/usr/bin/", "/usr/sbin/", "/usr/lib/", "/usr/local/bin/", "/usr/local/lib/")
    private = [
        place
        for place in places
        if place.startswith("/usr/") and os.path.isdir(place)
        if not any(each.startswith(f"{place}/") for each in programs)
    ]
    return sorted(private)


@functools.cache
def _refusal(bubblewrap: Bubblewrap) -> str:
    """Why it cannot start a process that reads the worker. Empty if it can."""
    reads = ("/bin/sh", "-c", '(head -c 0 "$0")', str(WORKER))
    words = bubblewrap.words(Command(reads, {}, (str(WORKER.parent),)), memory=10**6)
    done = run_tool(words, variables={})
    return (done.output.strip() or f"exit code {done.code}") if done.code else ""

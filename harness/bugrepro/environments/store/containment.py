"""The rule for a stranger's code, and what each part of the cache does to keep it.

Nothing that a report chose runs outside the sandbox or a sealed container, ever. So:

1. Isolated code can write to no part of the cache. What it makes comes back as data, on a pipe.
2. Outside, no program starts an environment's Python once a package is in that environment.
3. A file reaches a second environment only under the hash of what it was made from, and only if
   the program that made it ran no package's code.
4. No file of an environment is written in place, under any name: it is unlinked, or replaced by a
   rename. uv 0.14 stores each file of 1 KiB or more under the hash of its bytes, and hard-links
   it into every wheel that has those bytes. So a stranger's wheel can put a link to another
   package's file wherever we write, just by holding a copy of it.
5. No program starts in the user's working folder, which may be a stranger's case.

A new folder of the cache needs a row here, and a test checks that it has one.
"""

from pathlib import Path

# Why what is written there cannot run as the user.
FOLDERS = {
    "pythons": "interpreters and libraries, which come from conda-forge and not from a report",
    "envs": "an isolated environment has a key of its own, so no other backend ever starts it",
    "downloads": "uv only unpacks wheels here, and two wheels share a file only if its bytes agree",
    "trimmed": "wheels without their headers, under the hash that was checked",
    "wheels": "the user's own candidates, under their hashes",
    "built": "wheels from isolated builds, which only isolated environments get",
    "scratch": "what an isolated build reads, while it lasts",
    "bytecode": "written by a bare interpreter, under the hash of the source; and lists of names",
    **dict.fromkeys(
        ("index", "resolutions", "results", "probes", "inputs", "logs", "placed"),
        "JSON or text, which is never run",
    ),
    "hypothesis": "Hypothesis's own data, from strategies that are not isolated",
    **dict.fromkeys(("leases", "trash"), "locks and sizes, and what is being deleted"),
}
_LISTED, _ENTERED, _HIDDEN = 0o755, 0o711, 0o700


def hide_cache(root: Path) -> None:
    """For a Docker volume, which is mounted whole. Another environment may hold private packages.

    A container's user can then enter only the environment or the build whose key it is told.
    """
    modes = {"pythons": _LISTED, "envs": _ENTERED, "scratch": _ENTERED}
    for name in FOLDERS:
        (root / name).mkdir(_HIDDEN, parents=True, exist_ok=True)
    for path in root.iterdir():
        path.chmod(modes.get(path.name, _HIDDEN))
    root.chmod(_ENTERED)

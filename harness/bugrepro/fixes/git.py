"""The little of git that fixes need. A user's repository is only ever read."""

import os
import re
import shutil
from pathlib import Path

from packaging.version import InvalidVersion, Version

from bugrepro.errors import NoAnswer, UsageError
from bugrepro.processes import Finished, run_tool

_NOT_SOURCE = (".git", ".nox", ".tox", ".venv", "__pycache__", "*.egg-info")


def git(folder: Path, *arguments: str | Path) -> Finished:
    # Under `git bisect run` or a hook, GIT_DIR would point every call at the user's repository.
    variables = {k: v for k, v in os.environ.items() if not k.startswith("GIT_")}
    own = {"LC_ALL": "C", "GIT_OPTIONAL_LOCKS": "0", "GIT_LFS_SKIP_SMUDGE": "1"}
    plain = ("-c", "core.autocrlf=false", "-c", f"core.hooksPath={os.devnull}")
    return run_tool(["git", *plain, *arguments], variables={**variables, **own}, folder=folder)


def output_of(folder: Path, *arguments: str | Path) -> str:
    if (done := git(folder, *arguments)).code:
        raise NoAnswer(f"git {arguments[0]} failed in {folder}: {done.summary()}")
    return done.output.strip("\n")


def check_repository(folder: Path) -> None:
    if not folder.is_dir() or git(folder, "rev-parse", "--git-dir").code:
        raise UsageError(f"--repo: {folder} is not a git repository. Name a clone, with its tags.")


def borrow_clone(repository: Path, into: Path) -> str:
    """Returns where `repository` lies within the clone: a package may be a subfolder."""
    inside = output_of(repository, "rev-parse", "--show-prefix")
    source = output_of(repository, "rev-parse", "--absolute-git-dir")
    output_of(into.parent, "clone", "--quiet", "--shared", "--no-checkout", source, into)
    return inside


def copy_checkout(source: Path, into: Path) -> str:
    """With its uncommitted changes, and without what git ignores, such as an earlier build."""
    tracked = (
        shutil.which("git") and not (found := git(source, "ls-files", ".")).code and found.output
    )
    if not tracked:
        skipped = shutil.ignore_patterns(*_NOT_SOURCE)

        def ignore(folder: str, names: list[str]) -> set[str]:
            return skipped(folder, names) | ({"build", "dist"} if Path(folder) == source else set())

        shutil.copytree(source, into, symlinks=True, ignore=ignore)
        return ""
    # A clone as well, for builds that take their version from git.
    inside = borrow_clone(source, into)
    git(into, "reset", "--quiet")
    top = Path(output_of(source, "rev-parse", "--show-toplevel"))
    # setuptools takes files from an earlier build, whether or not git was told to ignore it.
    litter = [f"--exclude={name}" for name in (*_NOT_SOURCE, f"/{inside}build/", f"/{inside}dist/")]
    listed = output_of(top, "ls-files", "-z", "--cached", "--others", "--exclude-standard", *litter)
    for name in filter(None, set(listed.split("\0"))):
        (into / name).parent.mkdir(parents=True, exist_ok=True)
        if (top / name).is_dir() and not (top / name).is_symlink():
            shutil.copytree(top / name, into / name, True, shutil.ignore_patterns(*_NOT_SOURCE))
        elif os.path.lexists(top / name):
            shutil.copy2(top / name, into / name, follow_symlinks=False)
    return inside


def commit_of_release(clone: Path, package: str, release: str) -> str | None:
    """Tags are written v1.2.0, 1.2, release-1.2.0 or package/1.2.0."""
    found = []
    for tag in output_of(clone, "tag", "--list").split():
        named = re.fullmatch(r"(?:(.*?)[-_/@])??v?(\d.*)", tag)
        try:
            if named and Version(named[2]) == Version(release):
                prefix = (named[1] or "").lower().replace("_", "-")
                found += [tag] if prefix in ("", package, "release", "rel", "version") else []
        except InvalidVersion:
            continue
    return output_of(clone, "rev-parse", f"refs/tags/{found[0]}^{{commit}}") if found else None

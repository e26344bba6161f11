"""The little of git that fixes need. A user's repository is only ever read."""

import contextlib
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.version import InvalidVersion, Version

from bugrepro.support.errors import TransientError, UsageError
from bugrepro.support.files import digest, file_sha256
from bugrepro.workflows.fixes.plain_git import add_settings, git, output_of, settings_in

_NOT_SOURCE = (".git", ".nox", ".tox", ".venv", "__pycache__", "*.egg-info")
_MOST_ARGUMENTS = 5000
_PULL_REQUEST = re.compile(r"^(?:Merge pull request|Merged? PR|PR) #(\d{1,9})\b|\(#(\d{1,9})\)\.?$")


@dataclass(frozen=True)
class Clone:
    repository: Path  # the user's, which is only read
    folder: Path  # a borrowed clone of it
    inside: str  # where the package lies within

    def check_out(self, commit: str) -> None:
        check_out(self.repository, self.folder, commit)


@contextlib.contextmanager
def borrowed(repository: Path) -> Iterator[Clone]:
    with tempfile.TemporaryDirectory() as scratch:
        folders = repository.resolve(), Path(scratch, "clone")
        yield Clone(*folders, borrow_clone(*folders))


def check_repository(folder: Path) -> None:
    if not (folder.is_dir() and _is_repository(folder, "--repo")):
        raise UsageError(f"--repo: {folder} is not a git repository. Name a clone, with its tags.")


def borrow_clone(repository: Path, into: Path) -> str:
    """Makes a clone that reads the repository's objects in place, and has no files checked out.

    Returns where `repository` lies within the clone: a package may be a subfolder.
    `git clone` refuses a partial clone, and asks safe.directory for another path than the user's.
    """
    inside = output_of(repository, "rev-parse", "--show-prefix")
    theirs = (repository / output_of(repository, "rev-parse", "--git-common-dir")).resolve()
    hashes = output_of(repository, "rev-parse", "--show-object-format")
    refs = output_of(repository, "for-each-ref", "--format=%(objectname) %(refname)")
    ours = into / ".git"
    with _disk_errors():
        output_of(into.parent, "init", "--quiet", "--template=", f"--object-format={hashes}", into)
        (ours / "objects/info/alternates").write_bytes(os.fsencode(theirs / "objects") + b"\n")
        wanted = re.findall(r"(?m)^\w+ refs/(?:heads|tags)/.*\n", refs + "\n")
        (ours / "packed-refs").write_bytes("".join(wanted).encode())
        if (theirs / "shallow").exists():
            shutil.copyfile(theirs / "shallow", ours / "shallow")
        # For its remotes: what a partial clone lacks is then downloaded into ours.
        seen = settings_in(into)
        wanted_settings = (s for s in settings_in(repository) if s.is_kept and s not in seen)
        add_settings(ours / "config", wanted_settings)
    if not (branch := git(repository, "symbolic-ref", "--quiet", "HEAD")).code:
        output_of(into, "symbolic-ref", "HEAD", branch.output.strip())
    else:
        head = output_of(repository, "rev-parse", "HEAD")
        output_of(into, "update-ref", "--no-deref", "HEAD", head)
    return inside


def check_out(repository: Path, clone: Path, commit: str) -> None:
    """Leaves in a borrowed clone the commit's files, with its submodules, and nothing else."""
    with _disk_errors():
        for path in _submodules(clone):
            shutil.rmtree(clone / path, ignore_errors=True)
        done = git(clone, "checkout", "--quiet", "--force", "--detach", commit)
        # Some versions of git report a file that they could not write, and still exit with 0.
        if done.code or re.search(r"(?m)^(error|fatal): ", done.messages):
            raise TransientError(f"git could not download or write the files: {done.summary()}")
        output_of(clone, "clean", "--quiet", "-xffd")
        top = repository / output_of(repository, "rev-parse", "--show-cdup")
        for path, recorded in _submodules(clone).items():
            if _is_submodule(top / path):
                borrow_clone(top / path, clone / path)
                if not git(clone / path, "cat-file", "-e", recorded).code:
                    check_out(top / path, clone / path, recorded)
                    continue
                shutil.rmtree(clone / path)
            _download_submodule(clone, path)


def copy_checkout(source: Path, into: Path) -> str:
    """Copies a checkout with its uncommitted changes, and without what git ignores.

    Returns where `source` lies within the copy.
    """
    with _disk_errors():
        if not _is_tracked(source):
            _copy_folder(source, into)
            return ""
        # A clone as well, for builds that take their version from git.
        inside = borrow_clone(source, into)
        git(into, "reset", "--quiet")
        _copy_files(top_of(source), into, inside)
        for path in _submodules(into):
            if (into / path).is_dir() and not any((into / path).iterdir()):
                _download_submodule(into, path)
    return inside


def files_of_checkout(source: Path) -> list[str]:
    """The names of what `copy_checkout` takes from below `source`. A submodule is one name."""
    if not _is_tracked(source):
        with _disk_errors(), tempfile.TemporaryDirectory() as scratch:
            _copy_folder(source.absolute(), links := Path(scratch, "links"), os.symlink)
            found = (path for path in links.rglob("*") if path.is_symlink() and path.exists())
            return [path.relative_to(links).as_posix() for path in found]
    inside = output_of(source, "rev-parse", "--show-prefix")
    listed = output_of(source, "ls-files", "-z", "--cached", *_untracked(inside)).split("\0")
    return [name for name in dict.fromkeys(listed) if name and os.path.exists(f"{source}/{name}")]


def ignored_among(source: Path, names: Sequence[str]) -> list[str]:
    """Those of the files that git is told to ignore, as it is for what a build makes."""
    if not (names and _is_tracked(source)):
        return []
    asked = git(source, "check-ignore", "--no-index", "--", *names[:_MOST_ARGUMENTS])
    return asked.output.splitlines()


def state_of(source: Path) -> tuple[str | None, bool]:
    """The commit of a checkout, if it has one, and whether `copy_checkout` takes other files."""
    if not _is_tracked(source) or (head := git(source, "rev-parse", "--verify", "HEAD")).code:
        return None, False
    return head.output.split()[-1], bool(changed_since(source, "HEAD"))


def changed_since(source: Path, commit: str) -> list[str]:
    """The files of the whole repository that differ from the commit's, by their paths in it."""
    top, inside = top_of(source), output_of(source, "rev-parse", "--show-prefix")
    committed = output_of(top, "diff", "--name-only", "--no-renames", "-z", commit, "HEAD", "--")
    # A diff with the working tree would write to the index.
    status = output_of(top, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=no")
    changed = "\0".join([committed, *(entry[3:] for entry in status.split("\0"))])
    new = output_of(top, "ls-files", "-z", *_untracked(inside))
    return sorted(set(filter(None, f"{changed}\0{new}".split("\0"))))


def content_key(source: Path) -> str | None:
    """Equal for checkouts with the same files. None where git cannot tell that."""
    if not (commit := state_of(source)[0]):
        return None
    top = top_of(source)
    paths = {name: top / name for name in changed_since(source, "HEAD")}
    if any(path.is_dir() for path in paths.values()):
        return None
    changed = {name: path.is_file() and file_sha256(path) for name, path in paths.items()}
    return digest(commit, output_of(source, "rev-parse", "--show-prefix"), changed)


def top_of(source: Path) -> Path:
    return Path(output_of(source, "rev-parse", "--show-toplevel"))


def precedes(folder: Path, one: str, other: str) -> bool:
    """Whether the other commit has this one in it."""
    return not git(folder, "merge-base", "--is-ancestor", one, other).code


def is_shallow(folder: Path) -> bool:
    return output_of(folder, "rev-parse", "--is-shallow-repository") == "true"


def _is_tracked(source: Path) -> bool:
    in_git = shutil.which("git") and _is_repository(source, "--source")
    return bool(in_git and output_of(source, "ls-files", "."))


def _untracked(inside: str) -> list[str]:
    """The flags for ls-files that list new files of the source."""
    # setuptools takes files from an earlier build, whether or not git was told to ignore it.
    litter = (*_NOT_SOURCE, f"/{inside}build/", f"/{inside}dist/")
    return ["--others", "--exclude-standard", *(f"--exclude={name}" for name in litter)]


def _copy_files(top: Path, into: Path, inside: str) -> None:
    listed = output_of(top, "ls-files", "-z", "--cached", *_untracked(inside))
    for name in filter(None, set(listed.split("\0"))):
        (into / name).parent.mkdir(parents=True, exist_ok=True)
        if (top / name).is_symlink() or (top / name).is_file():
            shutil.copy2(top / name, into / name, follow_symlinks=False)
        elif _is_submodule(top / name):
            copy_checkout(top / name, into / name)
        elif (top / name).is_dir():
            ignored = shutil.ignore_patterns(*_NOT_SOURCE)
            shutil.copytree(top / name, into / name, True, ignored, dirs_exist_ok=True)


def _copy_folder(
    source: Path, into: Path, copy: Callable[[str, str], object] = shutil.copy2
) -> None:
    skipped = shutil.ignore_patterns(*_NOT_SOURCE)

    def ignore(folder: str, names: list[str]) -> set[str]:
        return skipped(folder, names) | ({"build", "dist"} if Path(folder) == source else set())

    shutil.copytree(source, into, symlinks=True, ignore=ignore, copy_function=copy)


def _is_repository(folder: Path, flag: str) -> bool:
    done = git(folder, "rev-parse", "--git-dir")
    if done.code and (remedy := re.search(r"git config .*safe\.directory.*", done.messages)):
        raise UsageError(
            f"{flag}: {folder} belongs to another user, so git will not read it. "
            f"If you trust it, run: {remedy[0]}"
        )
    return not done.code


def _is_submodule(folder: Path) -> bool:
    """Whether the folder is a submodule that is checked out, and that git will read."""
    return (folder / ".git").exists() and git(folder, "rev-parse", "--show-prefix").output == "\n"


def _submodules(clone: Path) -> dict[str, str]:
    """The path and the commit of each submodule in the index."""
    entries = output_of(clone, "ls-files", "-z", "--stage").split("\0")
    found = (re.fullmatch(r"160000 (\w+) \d\t(.*)", entry) for entry in entries)
    return {entry[2]: entry[1] for entry in found if entry}


def _download_submodule(clone: Path, path: str) -> None:
    listed = git(clone, "config", "--file=.gitmodules", "--get-regexp", r"^submodule\..*\.path$")
    if not (named := re.search(rf"(?m)^(submodule\..*)\.path {re.escape(path)}$", listed.output)):
        return  # a repository that was committed by mistake; no clone has its files
    done = git(clone, "submodule", "update", "--init", "--recursive", "--force", "--", path)
    if done.code:
        raise TransientError(
            f"the submodule {path} could not be downloaded ({done.summary(300)}). Run "
            "`git submodule update --init --recursive` in your clone or, if the build does not "
            f"need it, `git config {named[1]}.update none`"
        )


@contextlib.contextmanager
def _disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TransientError(f"the repository could not be copied: {error}") from None


def commit_named(repository: Path, text: str, flag: str) -> str:
    done = git(repository, "rev-parse", "--verify", "--end-of-options", f"{text}^{{commit}}")
    if done.code:
        raise UsageError(
            f"{flag}: {repository} has no commit, branch or tag '{text}'. Check it, or fetch it."
        )
    return done.output.split()[-1]


def pull_request_of(clone: Path, commit: str, tip: str) -> int | None:
    """The number of a commit's pull request, from the subject of its merge or from its own."""
    line = output_of(clone, "rev-list", "--first-parent", f"{commit}..{tip}").split()
    having = set(output_of(clone, "rev-list", "--ancestry-path", f"{commit}..{tip}").split())
    brought = [each for each in line if each in having][-1:]
    merges = [each for each in brought if output_of(clone, "rev-parse", f"{each}^") != commit]
    for each in (*merges, commit):
        if found := _PULL_REQUEST.search(output_of(clone, "log", "-1", "--format=%s", each)):
            return int(found[1] or found[2])
    return None


def commit_of_release(clone: Path, package: str, release: str) -> str | None:
    """The commit of a release's tag, which may be like v1.2.0, 1.2, release-1.2 or package/1.2."""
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

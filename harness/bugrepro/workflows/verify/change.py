"""The change that a checkout has: its base, and the files that differ from that."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bugrepro.support.errors import NoAnswer, UsageError
from bugrepro.workflows.fixes.git import (
    borrowed,
    changed_since,
    commit_named,
    is_shallow,
    precedes,
    top_of,
)
from bugrepro.workflows.fixes.own_code import OwnCode
from bugrepro.workflows.fixes.plain_git import git, output_of
from bugrepro.workflows.options import VerifyOptions

_MAIN_BRANCH = re.compile(r"refs/(heads|remotes/[^/]+)/(HEAD|main|master|trunk|dev|devel|develop)")
_SETTINGS_OF_A_BUILD = re.compile(r"(^|/)(pyproject\.toml|setup\.(py|cfg)|MANIFEST\.in)$")


@dataclass(frozen=True)
class Change:
    base: OwnCode
    why: str  # that commit is the base
    old_top: Path  # the repository's top folder at the base
    new_top: Path
    files: list[str]  # within those

    @property
    def where(self) -> str:
        return f"the base, {str(self.base.commit)[:10]} ({self.why})"


@contextlib.contextmanager
def open_change(code: OwnCode, options: VerifyOptions) -> Iterator[Change | None]:
    """None for code that has no history. That is compared with the release of a pin."""
    if not (code.source and code.commit):
        if unused := options.as_flags("base", "test_budget"):
            raise UsageError(f"{unused[0]}: {options.source} has no commit in git. Leave it out.")
        yield None
        return
    repository = options.repo or code.source
    if options.base:
        commit, why = commit_named(repository, options.base, "--base"), "from --base"
    elif options.repo:
        commit, why = _parent(repository, code.commit), "the commit's parent"
    else:
        commit, why = _start_of_branch(repository, code.commit)
    if not (files := changed_since(code.source, commit)):
        raise NoAnswer(
            f"there is no change to verify: the code is that of {commit[:10]} ({why}). Name an "
            "earlier commit, as with --base HEAD~, or check all cases with `repro run --source`."
        )
    with borrowed(repository) as clone:
        clone.check_out(commit)
        base = OwnCode(code.session, code.package, clone.folder / clone.inside, is_base=True)
        # Only a build shows what those do.
        own = (name for name in files if name.rpartition("/")[0] == clone.inside.rstrip("/"))
        base.must_be_built = code.must_be_built = any(map(_SETTINGS_OF_A_BUILD.search, own))
        yield Change(base, why, clone.folder, top_of(code.source), files)


def _parent(repository: Path, commit: str) -> str:
    if parents := output_of(repository, "rev-parse", f"{commit}^@").split():
        return parents[0]
    raise _no_base(repository, f"{commit[:10]} has no parent")


def _start_of_branch(repository: Path, head: str) -> tuple[str, str]:
    """Where it left the main branch. On that branch itself, uncommitted changes come first."""
    own = git(repository, "symbolic-ref", "--quiet", "HEAD").output.strip()
    is_edited = bool(output_of(repository, "status", "--porcelain", "--untracked-files=no"))
    refs = output_of(repository, "for-each-ref", "--format=%(refname)").split()
    mains = [ref for ref in refs if _MAIN_BRANCH.fullmatch(ref) and ref != own]
    tracked = git(repository, "rev-parse", "--symbolic-full-name", "@{upstream}").output.strip()
    if tracked in refs and not tracked.endswith(own.removeprefix("refs/heads")):
        mains.append(tracked)
    is_on_main = bool(_MAIN_BRANCH.fullmatch(own))
    # With several others, git gives the latest commit that HEAD shares with any of them.
    shared = git(repository, "merge-base", head, *mains).output.split() if mains else []
    if shared and shared[0] != head and not (is_on_main and is_edited):
        left = next(ref for ref in mains if precedes(repository, shared[0], ref))
        count = int(output_of(repository, "rev-list", "--count", f"{shared[0]}..{head}"))
        commits = f"{count} commit{'s' * (count > 1)}"
        return shared[0], f"where the branch left {left.split('/', 2)[2]}, {commits} ago"
    if shared or is_on_main or is_edited:
        return head, "the last commit"
    raise _no_base(repository, "HEAD has no commit in common with a branch main or master")


def _no_base(repository: Path, why: str) -> UsageError:
    fetch = (
        ", after `git fetch --unshallow` in this shallow clone" if is_shallow(repository) else ""
    )
    return UsageError(f"cannot tell where the change begins: {why}. Give --base REV{fetch}.")

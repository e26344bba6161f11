"""repro comment: posts the results of a triage on its issue, or updates the earlier comment."""

import re
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Self

from bugrepro.issues.sources import COMMENT_MARK
from bugrepro.results.formats import read_results
from bugrepro.results.model import Results, Status
from bugrepro.results.text.summary import to_markdown
from bugrepro.support.errors import Exit, UsageError
from bugrepro.workflows.github import Issue, own_comments, token
from bugrepro.workflows.options import CommentOptions

_STANDING = re.compile(
    rf"<!-- status=([a-z-]+) complete=(true|false) -->\s*{re.escape(COMMENT_MARK)}\s*\Z"
)


class _Worth(IntEnum):
    NO_ANSWER = 0
    UNTESTABLE = 1  # an index that has lost a package looks no different
    ANSWER = 2


@dataclass(frozen=True)
class _Standing:
    """How far a triage got. Its comment keeps this, out of sight, for the next run."""

    status: str
    is_complete: bool

    @classmethod
    def of(cls, results: Results) -> Self:
        status = results.triage and results.triage.status
        had_fault = bool(results.error) or any(cell.transient for cell in results.cells)
        return cls(status or "none", results.complete and not had_fault)

    @classmethod
    def in_comment(cls, text: str) -> Self:
        """A comment that does not tell counts as an answer."""
        found = _STANDING.search(text)
        return cls(found[1], found[2] == "true") if found else cls("unknown", True)

    @property
    def line(self) -> str:
        return f"<!-- status={self.status} complete={str(self.is_complete).lower()} -->"

    @property
    def worth(self) -> _Worth:
        if self.status in (Status.CONFIRMED, Status.FIXED):
            return _Worth.ANSWER  # no later step would have changed these
        if self.status == "none" or not self.is_complete:
            return _Worth.NO_ANSWER
        return _Worth.UNTESTABLE if self.status == Status.UNTESTABLE else _Worth.ANSWER

    def may_replace(self, earlier: Self) -> bool:
        if self.status == earlier.status:
            return self.is_complete or not earlier.is_complete
        return self.worth >= earlier.worth


def comment(options: CommentOptions) -> Results:
    """It takes results and not Markdown, so that all their text is escaped here."""
    [path], issue = map(Path, options.targets), Issue.at(str(options.url))
    found = read_results(path)
    if found.command != "triage" or found.triages:
        raise UsageError(f"{path}: not from one triage. Give what `repro triage --json` wrote.")
    if not token():
        raise UsageError("GH_TOKEN: not set. Give it a token that may write to the issue.")
    remark = _post(issue, found)
    return Results(command="comment", complete=True, exit_code=Exit.OK, remarks=[remark])


def _post(issue: Issue, found: Results) -> str:
    """Returns what was done."""
    standing = _Standing.of(found)
    text = f"{to_markdown(found)}\n{standing.line}\n{COMMENT_MARK}\n"
    marked = [each for each in issue.comments() if each["body"].rstrip().endswith(COMMENT_MARK)]
    if not (earlier := next(iter(own_comments(marked)), None)):
        return f"Posted {issue.add_comment(text)}"
    if standing.may_replace(_Standing.in_comment(earlier["body"])):
        return f"Updated {issue.edit_comment(earlier['id'], text)}"
    return "The earlier comment stays, since this triage got less far than that one."

"""repro comment: posts the results of a triage on its issue, or updates the earlier comment."""

from pathlib import Path

from bugrepro.results.formats import read_results
from bugrepro.results.model import Results
from bugrepro.results.text.summary import to_markdown
from bugrepro.support.errors import Exit, UsageError
from bugrepro.workflows.github import Issue, own_login, token
from bugrepro.workflows.options import Options

MARK = "<!-- bugrepro triage -->"


def comment(options: Options) -> Results:
    """It takes results and not Markdown, so that all their text is escaped here."""
    [path], issue = map(Path, options.targets), Issue.at(str(options.url))
    found = read_results(path)
    if found.command != "triage":
        raise UsageError(f"{path}: not from a triage. Give what `repro triage --json` wrote.")
    if not token():
        raise UsageError("GH_TOKEN: not set. Give it a token that may write to the issue.")
    text, login = f"{to_markdown(found)}\n{MARK}\n", own_login()
    own = (each for each in issue.comments() if (each.get("user") or {}).get("login") == login)
    earlier = next((each for each in own if each["body"].rstrip().endswith(MARK)), None)
    address = issue.edit_comment(earlier["id"], text) if earlier else issue.add_comment(text)
    remark = f"{'Updated' if earlier else 'Posted'} {address}"
    return Results(command="comment", complete=True, exit_code=Exit.OK, remarks=[remark])

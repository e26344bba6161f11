"""The first step of the GitHub Action: who asks for a triage, and of what.

python -m bugrepro.workflows.action ISSUE.json
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

from bugrepro.support.errors import Exit, ReproError
from bugrepro.workflows.github import Issue


def main(target: Path) -> int:
    """Saves the issue with its comments, which the event lacks, if a maintainer asked."""
    event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    try:
        issue = Issue.at(event["issue"]["html_url"])
        if is_allowed := _may_ask(event, issue):
            target.write_text(json.dumps(issue.read()), encoding="utf-8")
        else:
            print("No triage is started: only those who may label issues can ask for one.")
    except ReproError as error:
        print(f"repro: {error}", file=sys.stderr)
        return error.exit_code
    with open(os.environ["GITHUB_OUTPUT"], "a", encoding="utf-8") as outputs:
        outputs.write(f"allowed={json.dumps(is_allowed)}\n")
    return Exit.OK


def _may_ask(event: dict[str, Any], issue: Issue) -> bool:
    """A label is no proof by itself: an issue form adds its labels in the reporter's name."""
    sender = event["sender"]
    if sender.get("type") == "Bot":
        return "label" in event  # an App that the repository lets label its issues
    return issue.may_be_labelled_by(sender["login"])


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))

"""repro init: adds to a repository what the gate needs, and overwrites nothing."""

import ast
import importlib.metadata
import json
import os
import re
from importlib.resources import files
from pathlib import Path

from bugrepro.results.model import Results
from bugrepro.support.errors import Exit, UsageError
from bugrepro.support.files import read_text, save
from bugrepro.symptoms.source import parse
from bugrepro.workflows.options import InitOptions

PLUGIN = "bugrepro.pytest_plugin"
_UNKNOWN_ACTION = "OWNER/bugrepro"
_README = """\
# Cases

Each folder here is one reported bug: a script, how it fails, and the packages with which it does.

    repro triage issue.md --case cases/NAME    # add one, from a report
    repro new cases/NAME --script bug.py --requires PACKAGE==VERSION    # or from a script
    repro run cases --source .                 # has one of them come back in this checkout?
"""
_PYTEST_LINES = """\
# Collects the reported bugs in cases/, for those who have installed bugrepro.
if __import__("importlib.util").util.find_spec("bugrepro"):
    pytest_plugins = [{}]
"""


def init(options: InitOptions) -> Results:
    top = Path(*options.folder)
    if not top.is_dir():
        raise UsageError(f"{top}: not a folder. Name the top folder of your repository.")
    if os.path.lexists(top / "cases") and not (top / "cases").is_dir():
        raise UsageError(f"{top / 'cases'}: is not a folder, and the cases go there. Rename it.")
    action = _own_repository() or _UNKNOWN_ACTION
    workflow = files("bugrepro.workflows.gate").joinpath("workflow.yml").read_text(encoding="utf-8")
    workflow_path = top / ".github/workflows/bugrepro.yml"
    is_new = not os.path.lexists(workflow_path)
    said = [
        _add_pytest_line(top / "conftest.py"),
        _create(top / "cases/README.md", _README),
        _create(workflow_path, workflow.replace(_UNKNOWN_ACTION, action)),
    ]
    if is_new and action == _UNKNOWN_ACTION:
        said.append(f"In {workflow_path}, write whose bugrepro you use in the place of OWNER.")
    said.append("Next, save a bug: repro triage issue.md --case cases/NAME")
    return Results(command="init", complete=True, exit_code=Exit.OK, remarks=said)


def _create(path: Path, text: str) -> str:
    if os.path.lexists(path):
        return f"Kept {path} as it is."
    save(path, text.encode())
    return f"Wrote {path}."


def _add_pytest_line(path: Path) -> str:
    if not os.path.lexists(path):
        return _create(path, _PYTEST_LINES.format(f'"{PLUGIN}"'))
    text, tree = read_text(path), parse(before := path.read_bytes())
    statements = list(map(ast.unparse, tree.body if tree else ()))
    if any(PLUGIN in each for each in statements):
        return f"Kept {path} as it is."
    has_list = any(re.match(r"pytest_plugins(: .*)? = [(\[]", each) for each in statements)
    if not tree or ("pytest_plugins" in text and not has_list):
        return f'Kept {path} as it is. Add "{PLUGIN}" to pytest_plugins there.'
    lines = _PYTEST_LINES.format(f'*pytest_plugins, "{PLUGIN}"' if has_list else f'"{PLUGIN}"')
    lines = ("\n" if text.endswith("\n") else "\n\n") + lines
    save(path, before + lines.replace("\n", "\r\n" if b"\r\n" in before else "\n").encode())
    return f"Added the pytest line to {path}."


def _own_repository() -> str | None:
    """Like "owner/bugrepro", if pip has installed this from GitHub (PEP 610)."""
    origin = importlib.metadata.distribution("bugrepro").read_text("direct_url.json")
    address = json.loads(origin or "{}").get("url", "")
    found = re.search(r"\bgithub\.com[:/]([\w.-]+/[\w.-]+?)(\.git)?/?$", address)
    return found[1] if found else None

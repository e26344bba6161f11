"""Turns each form in which a report comes into one text: Markdown, a notebook, JSON or a script."""

import contextlib
import datetime
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from bugrepro.support import values
from bugrepro.support.errors import UsageError

MAX_CHARACTERS = 1_000_000  # GitHub allows an issue 65,536
COMMENT_MARK = "<!-- bugrepro triage -->"  # ends each comment that bugrepro posts
_REMEDY = (
    "Give Markdown, a notebook, or what "
    "`gh issue view --json title,body,url,createdAt,author,comments` writes."
)


@dataclass(frozen=True)
class Report:
    text: str
    title: str | None = None
    url: str | None = None
    date: datetime.date | None = None


def report_from(name: str, text: str) -> Report:
    """`name` is that of its file."""
    return _within_limit(name, _in_any_form(name, text))


def issues_listed(text: str) -> list[Any] | None:
    """Those in what `gh issue list --json` writes. None for any other text."""
    with contextlib.suppress(ValueError, RecursionError):
        if re.match(r"\s*\[\s*[{\]]", text):
            return list(json.loads(text))
    return None


def report_from_data(name: str, data: Any) -> Report:
    try:
        return _from_notebook(data) if "cells" in data else from_issue(data.get("issue", data))
    except (KeyError, TypeError, AttributeError):
        raise UsageError(
            f"{name}: has neither an issue's body nor a notebook's cells. {_REMEDY}"
        ) from None


def _within_limit(name: str, report: Report) -> Report:
    if len(report.text) > MAX_CHARACTERS:
        raise UsageError(
            f"{name}: its text has more than {MAX_CHARACTERS:,} characters. Shorten its logs."
        )
    return report


def _in_any_form(name: str, text: str) -> Report:
    if name.lower().endswith(".py"):
        return _from_script(text)
    is_named_so = name.lower().endswith((".json", ".ipynb"))
    if not (is_named_so or re.match(r'\s*\{\s*"', text)):
        return Report(text)
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        if is_named_so:
            raise UsageError(f"{name}: not valid JSON: {error}. {_REMEDY}") from None
        return Report(text)
    return report_from_data(name, data)


def from_issue(issue: Any) -> Report:
    """As gh, the API and an Action's event write it. Only the reporter's own comments count."""

    def author(item: Any) -> object:
        return (item.get("author") or item.get("user") or {}).get("login")

    comments = issue["comments"] if isinstance(issue.get("comments"), list) else []
    own = [each["body"] for each in comments if author(each) == author(issue) and author(issue)]
    # Whoever posts with their own token may be the reporter too.
    own = [text for text in own if not text.rstrip().endswith(COMMENT_MARK)]
    title, date = " ".join((issue.get("title") or "").split()), None
    with contextlib.suppress(ValueError):
        date = values.day(issue.get("createdAt") or issue.get("created_at"))
    text = "\n\n".join([*([f"# {title}"] if title else []), issue["body"] or "", *own])
    url = issue.get("html_url") or issue.get("url")
    report = Report(_valid(text), _valid(title) or None, url and _valid(url), date)
    return _within_limit("the issue", report)


def _from_script(text: str) -> Report:
    """Its comments and its docstring say what is wrong, as a report's sentences would."""
    docstring = re.search(r"(?s)\A(?:\s*#[^\n]*\n)*+\s*(\"\"\"|''')(.*?)\1", text)
    comments = re.findall(r"(?m)^# ?([A-Za-z\u4e00-\u9fff][^=\n]*)$", text)
    return Report(
        "\n\n".join([docstring[2] if docstring else "", *comments, _fenced(text, "python")])
    )


def _from_notebook(notebook: Any) -> Report:
    parts = [part for cell in notebook["cells"] for part in _of_cell(cell)]
    if version := notebook.get("metadata", {}).get("language_info", {}).get("version"):
        parts.append(f"Python version: {version}")
    return Report(_valid("\n\n".join(parts)))


def _of_cell(cell: Any) -> Iterator[str]:
    source = "".join(cell.get("source", ""))
    yield _fenced(source, "cell") if cell["cell_type"] == "code" else source
    for output in cell.get("outputs", ()):
        text = output.get("text") or output.get("data", {}).get("text/plain", "")
        shown = "\n".join(output["traceback"]) if output.get("traceback") else "".join(text)
        if output.get("ename") and not shown:
            shown = f"{output['ename']}: {output.get('evalue', '')}"
        if shown.strip() and not re.match(r"\s*[!%]", source):
            yield f"Output:\n{_fenced(shown, 'output')}"


def _fenced(text: str, language: str) -> str:
    fence = "`" * min(max([3, *(len(run) + 1 for run in re.findall("`+", text))]), 20)
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def _valid(text: str) -> str:
    """JSON can hold half of a character."""
    return text.encode("utf-8", "replace").decode()

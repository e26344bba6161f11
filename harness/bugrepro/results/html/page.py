"""Results as one HTML file that needs nothing else."""

import base64
import hashlib
import re
from dataclasses import replace
from importlib.resources import files
from pathlib import PurePath

import jinja2
from markupsafe import Markup

from bugrepro.results.html import words
from bugrepro.results.html.charts import charts
from bugrepro.results.html.layout import lay_out
from bugrepro.results.merging import Merged
from bugrepro.results.model import Explanation, place_of
from bugrepro.results.text.behaviours import basis_of, title_of
from bugrepro.results.text.boundaries import details, headline
from bugrepro.results.text.cells import counts, in_order, tally
from bugrepro.results.text.code import code_headline, show_diffs
from bugrepro.results.text.document import Document, printable, without_folders
from bugrepro.results.text.summary import summary
from bugrepro.support.errors import Exit


def render_page(merged: Merged, here: PurePath) -> str:
    """The page's HTML. Paths in commands are given as seen from `here`."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("bugrepro.results.html"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_shown,
    )
    environment.filters["without_folders"] = without_folders
    environment.tests["web_address"] = _is_web_address
    style, script = _asset("page.css"), _asset("page.js")
    return environment.get_template("page.html").render(
        results=merged,
        tables=lay_out(merged),
        tally=tally(in_order(merged)),
        charts=charts(merged.cells),
        title_of=title_of,
        basis_of=basis_of,
        words=words,
        here=here,
        answers=_answers(merged),
        code_behind=_code_behind,
        place_of=place_of,
        counts=counts,
        headline=headline,
        details=details,
        surprise=Exit.SURPRISE,
        style=Markup(style),
        script=Markup(script),
        # Should escaping ever fail, the browser still runs and loads nothing of a report's.
        policy=f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}",
    )


def _answers(merged: Merged) -> list[tuple[str, Document]]:
    """The heading and the summary of each command that ends in a conclusion."""
    found = []
    for part in merged.parts:
        if part.triage:
            # Behaviours have a section of their own.
            answer = summary(replace(part, behaviours=None))
            found.append((f"Triage: {part.triage.title or 'a report'}", answer))
        elif any(batch.trigger for batch in part.batches or ()):
            found.append(("Which inputs show it", summary(part)))
        elif part.gate and not part.checks:
            found.append(("Your own code", summary(part)))
        elif part.checks or part.reduction:
            found.append(("Checks of a fix" if part.checks else "A smaller script", summary(part)))
    return found


def _code_behind(code: Explanation) -> Document:
    (document := Document()).say(code_headline(code))
    show_diffs(document, code)
    return document


def _shown(value: object) -> object:
    return printable(value) if type(value) is str else value


def _is_web_address(text: str | None) -> bool:
    return bool(text and re.fullmatch(r"(?i)https?://[^\s<>\"]+", text))


def _asset(name: str) -> str:
    return (files("bugrepro.results.html") / "templates" / name).read_text(encoding="utf-8")


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"

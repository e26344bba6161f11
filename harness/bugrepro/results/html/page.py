"""Results as one HTML file that needs nothing else."""

import base64
import hashlib
import re
from importlib.resources import files

import jinja2
from markupsafe import Markup

from bugrepro.results.html.charts import charts
from bugrepro.results.html.layout import lay_out
from bugrepro.results.merging import Merged
from bugrepro.results.model import place_of
from bugrepro.results.text.behaviours import basis_of, title_of
from bugrepro.results.text.boundaries import details, headline
from bugrepro.results.text.cells import counts, in_order, tally
from bugrepro.results.text.document import printable
from bugrepro.support.errors import Exit
from bugrepro.symptoms.verdict import Verdict

# Each has a shape of its own, so that colour is never the only sign.
_GLYPHS = {
    Verdict.REPRODUCED: "\u2715",
    Verdict.PASSED: "\u2713",
    Verdict.DIFFERENT: "\u2260",
    Verdict.UNTESTABLE: "?",
    Verdict.FLAKY: "~",
}


def render_page(merged: Merged) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("bugrepro.results.html"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_shown,
    )
    environment.tests["web_address"] = _is_web_address
    style, script = _asset("page.css"), _asset("page.js")
    return environment.get_template("page.html").render(
        results=merged,
        tables=lay_out(merged),
        tally=tally(in_order(merged)),
        charts=charts(merged.cells),
        title_of=title_of,
        basis_of=basis_of,
        glyphs=_GLYPHS,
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


def _shown(value: object) -> object:
    return printable(value) if type(value) is str else value


def _is_web_address(text: str | None) -> bool:
    return bool(text and re.fullmatch(r"(?i)https?://[^\s<>\"]+", text))


def _asset(name: str) -> str:
    return (files("bugrepro.results.html") / "templates" / name).read_text(encoding="utf-8")


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"

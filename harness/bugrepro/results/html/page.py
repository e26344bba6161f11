"""Results as one HTML file that needs nothing else."""

import base64
import hashlib
import re
from dataclasses import replace
from importlib.resources import files
from pathlib import PurePath

import jinja2
from markupsafe import Markup

from bugrepro.results.html import answers, words
from bugrepro.results.html.answers import Answer
from bugrepro.results.html.charts import charts
from bugrepro.results.html.layout import lay_out, signs_in
from bugrepro.results.merging import Merged
from bugrepro.results.model import (
    Batch,
    CaseInfo,
    Cell,
    Explanation,
    GateState,
    Results,
    TriageInfo,
    place_of,
)
from bugrepro.results.text.behaviours import basis_of, title_of
from bugrepro.results.text.boundaries import details, headline
from bugrepro.results.text.cells import counts, in_order, tally
from bugrepro.results.text.code import code_headline, show_diffs
from bugrepro.results.text.document import Document, printable, without_folders
from bugrepro.support.errors import Exit
from bugrepro.symptoms.verdict import Verdict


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
    environment.filters["place_of"] = place_of
    environment.tests["web_address"] = _is_web_address
    style, script = _asset("page.css"), _asset("page.js")
    tables = lay_out(results := _for_tables(merged))
    # The search for a trigger expects nothing, so it is not "as expected".
    counted = [each for each in in_order(results) if not (isinstance(each, Batch) and each.trigger)]
    return environment.get_template("page.html").render(
        results=merged,
        tables=tables,
        signs=signs_in(tables),
        triaged={triage.case for triage in _triages(merged)},
        tally=tally(counted, merged.behaviours or ()) if counted else "",
        charts=charts(merged.cells),
        title_of=title_of,
        basis_of=basis_of,
        words=words,
        here=here,
        answers=_answers(merged),
        code_behind=_code_behind,
        counts=counts,
        headline=headline,
        details=details,
        surprise=Exit.SURPRISE,
        style=Markup(style),
        script=Markup(script),
        # Should escaping ever fail, the browser still runs and loads nothing of a report's.
        policy=f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}",
    )


def _answers(merged: Merged) -> list[Answer]:
    """The summary of each command that ends in a conclusion."""
    found = []
    in_a_backlog = {id(each) for part in merged.parts for each in part.triages or ()}
    for part in merged.parts:
        if part.triages:
            found.append(answers.of_backlog(part.triages, merged.parts))
        elif part.triage:
            if id(part.triage) not in in_a_backlog:
                found.append(answers.of_triage(part))
        elif part.gate and not part.checks:
            found.append(answers.of_gate(part))
        elif part.upgrade:
            found.append(answers.of("Between two environments", part))
        elif part.checks or part.reduction:
            found.append(answers.of("Checks of a fix" if part.checks else "A smaller script", part))
        else:
            found += [answers.of_batch(b) for b in part.batches or () if b.trigger or b.map]
    return found


def _for_tables(merged: Merged) -> Results:
    """The results, with what a triage, a comparison or the gate adds to cases and cells."""
    cases = {about.case: about for about in merged.cases}
    for triage in _triages(merged):
        about = cases.get(triage.case, CaseInfo(triage.case))
        code = triage.header + triage.script
        cases[triage.case] = replace(about, code=code, report=about.report or triage.report)
    states = {
        id(cell): row.state
        for part in merged.parts
        for row in (part.gate or () if not part.checks else ())
        for cell in part.cells
        if cell.candidate and cell.case == row.case and row.history in (None, cell.history)
    }
    cells = [_on_own_code(c, states[id(c)]) if id(c) in states else c for c in merged.cells]
    return replace(merged, cases=list(cases.values()), cells=cells)


def _on_own_code(cell: Cell, state: GateState) -> Cell:
    """The number of a checkout is a release's too."""
    expected = {
        GateState.CAME_BACK: Verdict.PASSED,
        GateState.STILL_FIXED: Verdict.PASSED,
        GateState.STILL_OPEN: Verdict.REPRODUCED,
    }
    return replace(cell, package_release=words.OWN_CODE, expected=expected.get(state))


def _triages(merged: Merged) -> list[TriageInfo]:
    return [part.triage for part in merged.parts if part.triage]


def _code_behind(code: Explanation, folded: bool) -> Document:
    (document := Document()).say(code_headline(code))
    with document.folded("The diff", when=folded) as inner:
        show_diffs(inner, code)
    return document


def _shown(value: object) -> object:
    return printable(value) if type(value) is str else value


def _is_web_address(text: str | None) -> bool:
    return bool(text and re.fullmatch(r"(?i)https?://[^\s<>\"]+", text))


def _asset(name: str) -> str:
    return (files("bugrepro.results.html") / "templates" / name).read_text(encoding="utf-8")


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"

"""One page that holds the results of many commands, in a real browser."""

from dataclasses import replace

import pytest
from selenium.webdriver import Keys

from browsing import cell, find, press, resize, shown, until
from bugrepro.results import model
from bugrepro.results.model import CaseInfo, GateRow, GateState, Results, Status, TriageInfo
from bugrepro.symptoms.measure import Measure
from bugrepro.symptoms.verdict import Verdict

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("browser")]

BAD, GOOD = Verdict.REPRODUCED, Verdict.PASSED
HOME = "/home/somebody"
DIFF = "--- a/toy.py\n+++ b/toy.py\n@@ -1 +1 @@\n-old\n+new\n"
SCRIPT = "import toy\n\nif toy.a < 1:\n    print('</pre>`&`')\n"


def results(command, **found):
    return Results(command=command, complete=True, **found)


def bisected():
    verdicts = {"1.0": GOOD, "1.2": BAD, "1.10": BAD, "2.0": Verdict.UNTESTABLE}
    change = model.ChangedCode("toy.py", "double", DIFF)
    code = model.Explanation(model.CodeStatus.CONFIRMED, (change,), shown=("causes", "cures"))
    return results(
        "bisect",
        cells=[cell("bug", *each, script="bug.py", output="x\n" * 99) for each in verdicts.items()],
        boundaries=[model.Boundary("bug", "release", "toy", "introduced", "1.0", "1.2", code=code)],
        cases=[CaseInfo("bug", "bug", code=SCRIPT)],
    )


def namesake():
    cells = [cell("bug", "1.0", BAD, script="bug.py", traceback="line\n" * 99)]
    return results("matrix", cells=cells, cases=[CaseInfo("bug", "bug", code="other()")])


def commits():
    """Their names are in the opposite order."""
    cells = [
        replace(cell("walk", "1.0", GOOD).at(commit=n * 40), package_release=None) for n in "ba"
    ]
    return results("bisect", cells=[replace(each, package="git") for each in cells])


def compared():
    def behaviour(label, run):
        return model.BehaviourInfo("look", "toy", label, run, run, (), {}, label, (0,), "", "")

    verdicts = {"1.0": GOOD, "1.1": GOOD, "1.2": Verdict.DIFFERENT}
    again = "repro compare peek.py"
    return results(
        "compare",
        cells=[
            cell("look", *each, script="peek.py", runs=5, replay=again) for each in verdicts.items()
        ],
        axes=[model.AxisInfo("look", "release", replay=again)],
        behaviours=[behaviour("A", ("1.0",)), behaviour("B", ("1.1",)), behaviour("C", ("1.2",))],
    )


def measured():
    measure = Measure("time", 3, 2, 4, 3, 1, reference="1.0", rounds=3)
    return results("matrix", cells=[cell("slow", "1.1", BAD, measure=measure)])


def gate():
    trace = f'File "{HOME}/env/lib/python3.11/site-packages/toy.py"\nValueError'
    cells = [
        cell(case, "1.1", BAD, traceback=trace).at(pin="reported", candidate="yes")
        for case in ("known", "back")
    ]
    rows = [
        GateRow("known", GateState.STILL_OPEN),
        GateRow("back", GateState.CAME_BACK, "ValueError", blame="Brought back by abc Tidy"),
    ]
    return results("run", cells=cells, gate=rows)


def triaged():
    info = TriageInfo(Status.CONFIRMED, verdict="It is there.", title="`<b>half</b>` fails")
    return results("triage", triage=replace(info, script="half()", header="# block\n"))


def backlog():
    fixed = TriageInfo(Status.FIXED, verdict="It is gone.", script="gone()", header="# block\n")
    triages = [
        replace(fixed, case="report-1", report="https://tracker.example/1"),
        TriageInfo(verdict="Not valid JSON.", case="report-2", report=f"{HOME}/unread.json"),
    ]
    return results("triage", triages=triages, cells=[cell("report-1", "1.0", BAD)])


def trigger():
    sizes = tuple(map(str, range(14)))
    grid = (("down: rows; across: columns", *sizes), ("1", "bug", "", *["ok"] * 12))
    found = model.Trigger(rule="rows is 1", checked=9, literals=(), smallest="area(1)", map=grid)
    return results("shapes", batches=[model.Batch("area", "area.py", 1, trigger=found)])


@pytest.fixture(scope="module")
def address(draw):
    commands = (bisected, namesake, commits, compared, measured, gate, triaged, backlog, trigger)
    return draw(*(command() for command in commands))


@pytest.fixture
def page(browser, address):
    resize(browser, 1200)
    browser.get(address)
    return browser


def typed(page, text):
    find(page, "#text").send_keys(Keys.CONTROL, "a", Keys.NULL, text)
    return shown(page, "main h2")


def opened(page, name):
    find(page, f'[data-name="{name}"]').click()
    text = find(page, "dialog").text
    press(page, Keys.ESCAPE)
    until(page, lambda: "open=" not in page.current_url)
    return text


def test_the_filter_reaches_every_section_and_says_when_nothing_is_left(page):
    everything = shown(page, "main h2")
    assert typed(page, "peek.py") == ["toy", "What look does"]
    assert typed(page, "slow") == ["toy", "slow: time, as a multiple of that on 1.0"]
    assert typed(page, "half") == ["Triage: <b>half</b> fails"]
    assert typed(page, "unread") == ["Triage of a backlog"]
    assert shown(page, ".cases td:first-child") == ["unread.json"]
    assert not shown(page, "#nothing")
    assert typed(page, "zzz") == []
    assert find(page, "#nothing").text.startswith("Nothing matches")
    find(page, "#nothing button").click()
    assert shown(page, "main h2") == everything


def test_a_release_that_was_not_run_gives_its_neighbours(page):
    typed(page, "toy 1.9")
    assert shown(page, ".grid thead span") == ["1.2", "1.10"]
    assert shown(page, ".nearest") == ["Not run on 1.9. These are the nearest."]


def test_scripts_of_one_name_are_apart_and_copy_as_they_are(page):
    def copied(selector):
        (button := find(page, f"{selector} + .copy")).click()
        until(page, lambda: button.text == "Copied")
        return page.execute_script("return navigator.clipboard.readText()")

    page.set_permissions("clipboard-read", "granted")
    assert not shown(page, "#conflicts")
    assert copied(".boundaries .diff") == DIFF
    assert copied(".answer > .copyable .python") == "# block\nhalf()\n"
    find(page, '[data-case="bug (results-0)"] .script summary').click()
    assert copied('[data-case="bug (results-0)"] .python') == SCRIPT
    find(page, '[data-case="bug (results-1)"] .square').click()
    find(page, "dialog .script summary").click()
    assert copied("dialog .python") == "other()\n"


def test_a_linked_square_keeps_the_keys_and_closes_where_it_is(page, address):
    page.get("about:blank")
    page.get(f"{address}#open=bug (results-1) on toy 1.0")
    [top] = shown(page, "html", "scrollTop")
    press(page, Keys.DOWN, Keys.END, Keys.DOWN)
    until(page, lambda: shown(page, "#contents", "scrollTop")[0] > 500)
    assert shown(page, "html", "scrollTop") == [top]
    press(page, Keys.ESCAPE)
    until(page, lambda: "open=" not in page.current_url)
    page.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")
    assert shown(page, "html", "scrollTop") == [top] and top > 0


def test_only_what_ran_is_counted_and_a_comparison_has_no_bug(page):
    tally = "Ran 8 for which no verdict was declared: 5 have the bug. Compared 3 runs. 1 could not"
    assert tally in find(page, "#tally").text
    assert shown(page, "[data-case=look] .mark") == ["A", "B", "C"]
    text = opened(page, "look on toy 1.2")
    assert "behaviour C" in text and "repro compare peek.py" in text and "bug" not in text


def test_changes_run_forwards_in_time(page):
    text = opened(page, "look on toy 1.0")
    assert "Changed from toy 1.0 to toy 1.1\ntoy 1.0 → 1.1" in text
    assert f"Changed from {'b' * 10} to {'a' * 10}" in opened(page, f"walk on git {'a' * 10}")


def test_backticks_give_code_and_no_folder_is_told(page):
    assert {"<b>half</b>", "double"} <= set(shown(page, "code"))
    assert "`" not in find(page, "main").text
    assert HOME not in page.page_source


def test_the_gate_leads_with_what_came_back(page):
    assert shown(page, ".answer h2 + p")[0] == "came back: 1, still open: 1"
    find(page, "#surprises").click()
    assert shown(page, ".state") == ["came back"]
    assert shown(page, ".cases p") == ["Brought back by abc Tidy"]
    assert shown(page, ".square", "title") == ["your code"]


def test_a_backlog_is_one_table_and_a_trigger_has_its_map(page):
    assert shown(page, ".cases a", "href") == ["https://tracker.example/1"]
    assert "gone()" not in find(page, "main").text
    find(page, "[data-of*=report-1] summary").click()
    assert "gone()" in find(page, "[data-of*=report-1]").text
    bug, blank, ok = page.find_elements("css selector", ".map td")[1:4]
    assert len({each.value_of_css_property("background-color") for each in (bug, blank, ok)}) == 3


def test_on_a_telephone_each_square_is_in_view_labelled_and_large(page):
    resize(page, 390)
    page.execute_script("for (const each of document.querySelectorAll('details')) each.open = true")
    for part in ("html", ".scroller", ".wide:has(.cases)"):
        assert shown(page, part, "scrollWidth") == shown(page, part, "clientWidth")
    sizes = [*shown(page, ".square", "offsetWidth"), *shown(page, ".square", "offsetHeight")]
    assert min(sizes) >= 44
    label = "return getComputedStyle(arguments[0], '::after').content"
    assert page.execute_script(label, find(page, "[data-case=slow] .square")) == '"1.1"'

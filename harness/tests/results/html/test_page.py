"""The page's tables, filters and address, in a real browser."""

from dataclasses import replace

import pytest
from selenium.webdriver import Keys
from selenium.webdriver.common.by import By

from browsing import cell, find, press, shown, until
from bugrepro.results.model import Boundary, CaseInfo, Change, Results
from bugrepro.symptoms.verdict import Verdict

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("browser")]

MARKUP = '"></template></script><img src=x onerror="document.title=1"><b id="live">'


def results():
    bad = cell("alpha", "1.10", Verdict.REPRODUCED, traceback="KeyError: 7", replay="repro again")
    culprit = Change("toy", "1.10rc1", "1.10")
    return Results(
        complete=True,
        cells=[
            bad,
            replace(bad.at(pin="reported"), script="fixed.py", verdict=Verdict.PASSED),
            cell("alpha", "1.9", Verdict.PASSED),
            cell("alpha", "1.10rc1", Verdict.PASSED),
            cell("beta", "1.9", Verdict.REPRODUCED, traceback=MARKUP, detail=MARKUP),
            cell("beta", "1.10rc1", Verdict.UNTESTABLE),
            cell("beta", "1.10", Verdict.PASSED, expected=Verdict.REPRODUCED),
            cell("gamma", "4.0", Verdict.FLAKY, package="other"),
            cell("gamma", "5.0", Verdict.DIFFERENT, package="other"),
        ],
        boundaries=[
            Boundary(
                "alpha", "release", "toy", "introduced", "1.10rc1", "1.10", culprits=(culprit,)
            )
        ],
        cases=[
            CaseInfo("alpha", "Rows vanish", "https://tracker.example/1", tags=("core",)),
            CaseInfo("beta", MARKUP, "javascript:alert(1)"),
        ],
    )


@pytest.fixture
def page(show):
    return show(results())


def test_tables_are_in_version_order_with_boundaries_marked(page):
    assert shown(page, ".package h2") == ["toy", "other"]
    assert shown(page, "thead span") == ["1.9", "1.10rc1", "1.10", "4.0", "5.0"]
    assert shown(page, "[data-case=alpha] td", "className") == ["", "", "boundary"]
    assert shown(page, "[data-case=beta] td", "className") == ["", "", "change"]
    assert "toy 1.10rc1 -> 1.10" in find(page, ".boundaries").text
    assert len(set(shown(page, ".square .mark"))) == len(Verdict)


def test_the_keyboard_reaches_opens_and_closes_a_square(page):
    assert press(page, Keys.TAB * 6).startswith("alpha, toy 1.9:")
    assert press(page, Keys.RIGHT, Keys.DOWN).startswith("beta, toy 1.10rc1:")
    assert press(page, Keys.END, Keys.UP).startswith("alpha, toy 1.10:")
    press(page, Keys.ENTER)
    text = find(page, "dialog").text
    for words in ("KeyError: 7", "repro again", "steady 1.0", "fixed.py on pin reported"):
        assert words in text
    assert shown(page, ".changes li") == ["toy 1.10rc1 → 1.10"]
    assert press(page, Keys.ESCAPE).startswith("alpha, toy 1.10:")
    assert not shown(page, "dialog")
    assert press(page, Keys.TAB).startswith("gamma, other 4.0:")


def test_filters(page):
    find(page, "#text").send_keys("VANISH core", Keys.ENTER)
    assert shown(page, "tbody tr", "data-case") == ["alpha"]
    assert find(page, "#shown").text == "Cases shown: 1 of 3"
    find(page, "#text").clear()
    find(page, "#verdict").send_keys("flaky")
    assert shown(page, ".square", "title") == ["other 4.0"]
    find(page, "#verdict").send_keys(Keys.HOME)
    find(page, "#surprises").send_keys(Keys.SPACE)
    assert shown(page, ".square", "title") == ["toy 1.10"]
    assert "a surprise" in press(page, Keys.TAB * 2)


def test_markup_stays_text_and_nothing_is_loaded(page):
    find(page, "[data-case=beta] .square").click()
    assert shown(page, "dialog pre") == [MARKUP]
    assert MARKUP in shown(page, "dialog code")
    assert shown(page, "[data-case=beta] small") == [MARKUP, "javascript:alert(1)"]
    assert not page.find_elements(By.CSS_SELECTOR, "img, #live, [src], link")
    assert shown(page, "a", "href") == ["https://tracker.example/1"]
    assert page.execute_script("return performance.getEntriesByType('resource')") == []
    assert page.get_log("browser") == []


def test_light_and_dark(page):
    colours = set()
    for scheme in ("dark", "light"):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        page.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        colours.add(find(page, "body").value_of_css_property("background-color"))
    assert len(colours) == 2


def wide(cases=3):
    """Only the last releases of each row have the bug."""
    verdicts = [Verdict.PASSED] * 36 + [Verdict.REPRODUCED] * 4
    names = [f"case-{number:02}" for number in range(cases)]
    title = "A title that is far too long for the first column of a table on a telephone"
    return Results(
        complete=True,
        cells=[
            cell(name, f"2.{minor}.0.dev20240101", verdict, traceback="line\n" * 80)
            for name in names
            for minor, verdict in enumerate(verdicts)
        ],
        cases=[CaseInfo(name, title) for name in names],
    )


def is_uncovered(page, element):
    return page.execute_script(
        """const box = arguments[0].getBoundingClientRect();
        return [[box.left + 3, box.top + 3], [box.right - 3, box.bottom - 3]].every(
            (point) => arguments[0].contains(document.elementFromPoint(...point)))""",
        element,
    )


def test_a_reload_restores_the_filters_and_the_square_and_back_closes_it(page):
    find(page, "#text").send_keys("vanish")
    find(page, "#verdict").send_keys("reproduced")
    filtered = page.current_url
    find(page, ".square:not([hidden])").click()
    assert page.current_url != filtered
    page.refresh()
    assert shown(page, "#opened") == ["alpha on toy 1.10"]
    assert shown(page, ".square", "title") == ["toy 1.10"]
    page.back()
    until(page, lambda: not shown(page, "dialog"))
    assert page.current_url == filtered
    assert shown(page, "tbody tr", "data-case") == ["alpha"]
    page.forward()
    until(page, lambda: shown(page, "#opened") == ["alpha on toy 1.10"])


@pytest.mark.parametrize("way", ["Back", "Close"])
def test_a_link_opens_a_square_that_closes_to_its_page(page, way):
    find(page, "[data-case=gamma] .square").click()
    link = page.current_url
    page.get("about:blank")
    page.get(link)
    assert shown(page, "#opened") == ["gamma on other 4.0"]
    page.back() if way == "Back" else find(page, "#close").click()
    until(page, lambda: page.current_url.rstrip("#") == link.partition("#")[0])
    assert not shown(page, "dialog")
    assert find(page, "#shown").text == "Cases shown: 3 of 3"


@pytest.mark.parametrize(
    ("typed", "squares"),
    [
        ("Other 4.0", ["other 4.0"]),
        ("toy==1.9", ["toy 1.9", "toy 1.9"]),
        ("alpha 1.10", ["toy 1.10"]),
        ("toy 1.1", []),
        ("other 1.9", []),
        ("numpy", []),
    ],
)
def test_the_filter_matches_what_the_table_shows(show, typed, squares):
    found = results()
    found.cells[0] = replace(found.cells[0], detail="numpy.AxisError")
    find(page := show(found), "#text").send_keys(typed)
    assert shown(page, ".square", "title") == squares


def test_the_legend_explains_the_signs_that_are_used(page):
    lines = [line.split(": ") for line in shown(page, ".legend li > span:last-child")]
    assert {word for word, _ in lines} == {*Verdict, "surprise", "round", "boundary", "change"}


def test_the_square_with_the_focus_is_in_view_and_its_release_is_marked(show):
    page = show(wide(cases=25), width=700)
    until(page, lambda: "scroll the table sideways" in find(page, ".more").text)
    find(page, ".square").send_keys(Keys.END, *[Keys.DOWN] * 24)
    for key in [Keys.UP, Keys.LEFT] * 24:
        press(page, key)
        assert is_uncovered(page, page.switch_to.active_element)
    square = page.switch_to.active_element
    assert shown(page, ".current") == [square.get_attribute("title").split()[1]]
    assert square.value_of_css_property("outline-offset") == "-3px"


def test_on_a_telephone_nothing_is_cut_covered_or_hidden_without_a_word(show):
    page = show(wide(), width=390)
    assert shown(page, "html", "scrollWidth") == shown(page, "html", "clientWidth")
    assert shown(page, "small", "scrollWidth") == shown(page, "small", "clientWidth")
    assert find(page, ".findings").text.startswith("Reproduced on 4 of those run, from 2.36.0")
    find(page, ".square").click()
    page.execute_script("document.getElementById('contents').scrollTop = 300")
    close, contents = find(page, "#close").rect, find(page, "#contents").rect
    assert close["y"] + close["height"] <= contents["y"]
    assert is_uncovered(page, find(page, "#close"))
    assert not shown(page, ".more")

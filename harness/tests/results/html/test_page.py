"""The page, in a real browser."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pytest
from selenium.webdriver import ActionChains, Chrome, ChromeOptions, ChromeService, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.remote.webelement import WebElement

from bugrepro.cli import main
from bugrepro.results.formats import to_json
from bugrepro.results.model import Boundary, CaseInfo, Cell, Change, Results
from bugrepro.symptoms.verdict import Verdict

pytestmark = pytest.mark.slow

MARKUP = '"></template></script><img src=x onerror="document.title=1"><b id="live">'
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --window-size=1200,800"
)


def cell(case: str, release: str, verdict: Verdict, **more: Any) -> Cell:
    packages = {"toy": release, "steady": "1.0"}
    walk = Cell(case, "repro.py", verdict, release=release, package="toy", packages=packages)
    return replace(walk, package_release=release, python="3.9.1", **more)


def results() -> Results:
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


@pytest.fixture(scope="module")
def browser(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Chrome]:
    binary, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (binary and driver):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium and chromedriver")
    assert binary
    folder = tmp_path_factory.mktemp("page")
    (folder / "results.json").write_bytes(to_json(results()))
    assert main(["report", str(folder / "results.json"), "--html", str(folder / "page.html")]) == 0
    options = ChromeOptions()
    # With both paths given, Selenium downloads nothing.
    options.binary_location = binary
    for flag in FLAGS.split() + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    with Chrome(options, ChromeService(driver)) as chrome:
        chrome.get((folder / "page.html").as_uri())
        yield chrome


@pytest.fixture
def page(browser: Chrome) -> Chrome:
    browser.refresh()
    return browser


def find(page: Chrome, selector: str) -> WebElement:
    return page.find_element(By.CSS_SELECTOR, selector)


def shown(page: Chrome, selector: str, attribute: str = "textContent") -> list[str]:
    script = """return [...document.querySelectorAll(arguments[0])].filter(e => e.checkVisibility())
        .map(e => e[arguments[1]] ?? e.getAttribute(arguments[1]))"""
    return list(page.execute_script(script, selector, attribute))


def press(page: Chrome, *keys: str) -> str:
    ActionChains(page, duration=0).send_keys(*keys).perform()
    return page.switch_to.active_element.get_attribute("aria-label") or ""


def test_tables_are_in_version_order_with_boundaries_marked(page: Chrome) -> None:
    assert shown(page, ".package h2") == ["toy", "other"]
    assert shown(page, "thead span") == ["1.9", "1.10rc1", "1.10", "4.0", "5.0"]
    assert shown(page, "[data-case=alpha] td", "className") == ["", "", "boundary"]
    assert shown(page, "[data-case=beta] td", "className") == ["", "", "change"]
    assert "toy 1.10rc1 -> 1.10" in find(page, ".boundaries").text
    assert len(set(shown(page, ".square .mark"))) == len(Verdict)


def test_the_keyboard_reaches_opens_and_closes_a_square(page: Chrome) -> None:
    assert press(page, Keys.TAB * 5).startswith("alpha, toy 1.9:")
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


def test_filters(page: Chrome) -> None:
    find(page, "#text").send_keys("VANISH core", Keys.ENTER)
    assert shown(page, "tbody tr", "data-case") == ["alpha"]
    assert find(page, "#shown").text == "Cases shown: 1 of 3"
    find(page, "#text").clear()
    find(page, "#verdict").send_keys("flaky")
    assert shown(page, ".square", "title") == ["other 4.0"]
    find(page, "#verdict").send_keys(Keys.HOME)
    find(page, "#surprises").send_keys(Keys.SPACE)
    assert shown(page, ".square", "title") == ["toy 1.10"]
    assert "a surprise" in press(page, Keys.TAB)


def test_markup_stays_text_and_nothing_is_loaded(page: Chrome) -> None:
    find(page, "[data-case=beta] .square").click()
    assert shown(page, "dialog pre") == [MARKUP]
    assert shown(page, "[data-case=beta] small") == [MARKUP, "javascript:alert(1)"]
    assert not page.find_elements(By.CSS_SELECTOR, "img, #live, [src], link")
    assert shown(page, "a", "href") == ["https://tracker.example/1"]
    assert page.execute_script("return performance.getEntriesByType('resource')") == []
    assert page.get_log("browser") == []


def test_light_and_dark(page: Chrome) -> None:
    colours = set()
    for scheme in ("dark", "light"):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        page.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        colours.add(find(page, "body").value_of_css_property("background-color"))
    assert len(colours) == 2

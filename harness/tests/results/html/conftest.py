import os
import shutil

import pytest
from selenium.webdriver import Chrome, ChromeOptions, ChromeService

from browsing import resize
from bugrepro.cli import main
from bugrepro.results.formats import to_json

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)


@pytest.fixture(scope="session")
def program():
    def path_of(name):
        lacking = pytest.fail if os.environ.get("CI") else pytest.skip
        return shutil.which(name) or lacking(f"needs {name}")

    return path_of


@pytest.fixture(scope="module")
def browser(program):
    options = ChromeOptions()
    # With both paths given, Selenium downloads nothing.
    options.binary_location = program("chromium")
    for flag in FLAGS.split() + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    with Chrome(options, ChromeService(program("chromedriver"))) as chrome:
        yield chrome


@pytest.fixture(scope="module")
def draw(tmp_path_factory):
    """Gives the address of the page that `repro report` makes of results, or of their JSON."""

    def draw(*all_results):
        folder, files = tmp_path_factory.mktemp("page"), []
        for number, results in enumerate(all_results):
            files.append(folder / f"results-{number}.json")
            files[-1].write_bytes(results if isinstance(results, bytes) else to_json(results))
        assert main(["report", *map(str, files), "--html", str(folder / "page.html")]) == 0
        return (folder / "page.html").as_uri()

    return draw


@pytest.fixture
def show(browser, draw):
    def show(*all_results, width=1200):
        resize(browser, width)
        browser.get(draw(*all_results))
        return browser

    return show

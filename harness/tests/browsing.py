"""Looks at a page as its reader would."""

from dataclasses import replace

from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from bugrepro.results.model import Cell


def cell(case, release, verdict, **more):
    packages = {"toy": release, "steady": "1.0"}
    walk = Cell(case, "repro.py", verdict, package="toy", packages=packages)
    walk = walk.at(release=release, history="toy")
    return replace(walk, package_release=release, python="3.9.1", **more)


def resize(page, width):
    screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    page.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)


def find(page, selector):
    return page.find_element(By.CSS_SELECTOR, selector)


def shown(page, selector, attribute="textContent"):
    script = """return [...document.querySelectorAll(arguments[0])].filter(e => e.checkVisibility())
        .map(e => e[arguments[1]] ?? e.getAttribute(arguments[1]))"""
    return list(page.execute_script(script, selector, attribute))


def press(page, *keys):
    """Returns the label of what then has the focus."""
    ActionChains(page, duration=0).send_keys(*keys).perform()
    return page.switch_to.active_element.get_attribute("aria-label") or ""


def until(page, holds):
    WebDriverWait(page, 60, poll_frequency=0.05).until(lambda _: holds())

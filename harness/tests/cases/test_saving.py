import tomllib
from dataclasses import replace

import pytest

import toy
from bugrepro.cases.load import load_case
from bugrepro.cases.saving import save_history

HISTORIES = """
# Over the framework.
[[histories]]
package = "toy"  # the walked one
date = "today"
affected = ["<1"]  # a guess
unjudged = ["==0.5"]

# Over its dependency.
[[histories]]
package = "dep"
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_one_history_changes_and_every_comment_stays(make_case, newline):
    folder = make_case()
    (folder / "case.toml").write_text(toy.CASE + HISTORIES, newline=newline)
    case = load_case(folder)
    old, other = case.histories
    spec = replace(old.spec, date="release", overrides=("dep==2",))
    new = replace(old, spec=spec, releases=">=1", affected=(">=1,<2",), unjudged=())
    save_history(case, new, repeat=5)
    saved = load_case(folder)
    assert (saved.histories, saved.repeat) == ((new, other), 5)
    text = (folder / "case.toml").read_bytes().decode()
    assert text.count("#") == HISTORIES.count("#")
    assert text.count(newline) == text.count("\n")


def test_a_new_history_is_added_after_the_others(make_case):
    case = load_case(make_case(toy.CASE + HISTORIES.rstrip()))
    save_history(case, replace(case.histories[1], package="third", name="third", affected=()))
    assert case.source.read_text().startswith(toy.CASE + HISTORIES)
    assert tomllib.loads(case.source.read_text())["histories"][2] == {
        "package": "third",
        "affected": [],
    }

"""The table of words keeps to its own examples."""

import tomllib

import pytest

from bugrepro.issues.cues import Cues
from bugrepro.support.files import bundled

TABLE = tomllib.loads((bundled("envs") / "reports" / "words.toml").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", TABLE)
def test_a_row_fits_its_examples_and_not_its_counter_examples(name):
    cues, row = Cues(TABLE), TABLE[name]
    assert row["examples"] and row["counter_examples"]
    assert [text for text in row["examples"] if not cues.has(name, text)] == []
    assert [text for text in row["counter_examples"] if cues.has(name, text)] == []

from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st
from packaging.version import Version

from bugrepro.cases.histories import boundary_sides, measured, newest_patches
from bugrepro.cases.model import History, Spec, within
from bugrepro.results.ranges import spans
from bugrepro.symptoms.verdict import JUDGED, Verdict

NAMES = ["1.0", "1.0.post1", "1.0.1", "1.2rc1", "1.2", "1.2.1", "1.10", "2.0"]
VERSIONS = list(map(Version, NAMES))
HISTORY = History("toy", Spec(), "toy")
verdicts = st.dictionaries(st.sampled_from(VERSIONS), st.sampled_from(Verdict))


@given(verdicts.filter(lambda found: set(found.values()) & set(JUDGED)))
def test_a_measured_history_expects_what_was_seen(found):
    history = measured(HISTORY, VERSIONS, found)
    for version, verdict in found.items():
        expected = history.expects(version) if within(version, [history.releases]) else None
        assert expected == (verdict if verdict in JUDGED else None)


@given(verdicts)
def test_only_releases_between_two_that_agree_are_inferred(found):
    summed = spans("bug", HISTORY, VERSIONS, found)
    assert [Version(name) for span in summed for name in span.run] == sorted(found)
    for span in summed:
        for version in map(Version, span.inferred):
            below, above = (
                max(v for v in found if v < version),
                min(v for v in found if v > version),
            )
            assert found[below] == found[above] == span.verdict in JUDGED


def test_default_releases():
    history = replace(HISTORY, affected=(">=1.0.1,<1.2.1",), unjudged=("==1.2",))
    assert set(map(str, newest_patches(VERSIONS))) == {"1.0.1", "1.2.1", "1.10", "2.0"}
    sides = boundary_sides(history, VERSIONS)
    assert set(map(str, sides)) == {"1.0.post1", "1.0.1", "1.2rc1", "1.2.1"}


bounds = st.lists(st.sampled_from([*NAMES, "1.1", "1.5"]), min_size=2, max_size=2, unique=True)
stretches = bounds.map(lambda pair: ">={},<{}".format(*sorted(pair, key=Version)))


@given(st.lists(stretches, max_size=3), st.data())
def test_a_history_that_nothing_contradicts_keeps_every_claim(affected, data):
    old = replace(HISTORY, affected=tuple(affected))
    run = data.draw(st.lists(st.sampled_from(VERSIONS), min_size=1, unique=True))
    found = {version: old.expects(version) for version in run}
    new = measured(old, VERSIONS, found, searched=run)
    assert [new.expects(version) for version in VERSIONS] == list(map(old.expects, VERSIONS))

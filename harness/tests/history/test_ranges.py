from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st
from packaging.version import Version

from bugrepro.cases.model import History, Spec, Verdict, within
from bugrepro.history.ranges import JUDGED, boundary_sides, measured, newest_patches, spans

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

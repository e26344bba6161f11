from hypothesis import example, given
from hypothesis import strategies as st

from bugrepro.search.blame import MAX_SWAPS, Blame, blame

NAMES = "abcdefgh"
some = st.frozensets(st.sampled_from(NAMES))
NOTHING = frozenset()


@given(some, st.frozensets(st.sampled_from(NAMES), min_size=1, max_size=3), some, st.data())
def test_finds_the_cause_where_every_swap_runs(others, cause, added, data):
    changed = others | cause
    suspect = data.draw(st.sampled_from([None, *sorted(changed)]))
    assert blame(changed, suspect, added & changed, cause.issubset) == Blame(cause, True)


@given(some, some.filter(bool), some, st.sampled_from(NAMES), st.randoms(use_true_random=False))
def test_swaps_that_fail_never_confirm_an_innocent(others, cause, added, suspect, random):
    changed, asked = others | cause, []

    def flips(units):
        assert units not in asked
        asked.append(units)
        return None if random.random() < 0.4 else cause <= units

    found = blame(changed, suspect, added & changed, flips)
    assert found.culprits <= cause if found.confirmed else found.culprits & cause
    assert len(asked) <= MAX_SWAPS


def test_a_package_that_the_culprit_only_needs_is_innocent():
    def flips(units):
        return None if "dep" in units and "new" not in units else "dep" in units

    found = blame({"toy", "dep", "new"}, "toy", frozenset(["new"]), flips)
    assert found == Blame(frozenset(["dep"]), True)


def test_no_working_swap_leaves_all_under_suspicion():
    assert blame("abc", "a", NOTHING, lambda _: None) == Blame(frozenset("abc"), False)


def test_no_change_confirms_nothing():
    assert blame([], "a", NOTHING, lambda _: True) == Blame(NOTHING, False)


@given(some, some.filter(bool), some, st.sampled_from(NAMES))
@example(NOTHING, frozenset("c"), frozenset("ab"), "a")
def test_tied_packages_are_confirmed_only_with_the_cause(others, cause, group, suspect):
    def flips(units):
        return None if NOTHING < units & group < group else cause <= units

    def tied(unit):
        return group - {unit} if unit in group else NOTHING

    found = blame(others | cause | group, suspect, NOTHING, flips, tied=tied)
    if found.confirmed:
        assert found.culprits <= (cause | group if cause & group else cause)
    if len(group) > 1 and suspect in group and cause <= group:
        assert found == Blame(group, True, inseparable=True)

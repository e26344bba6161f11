"""How often a script runs, for each risk."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tables
from bugrepro.cases.model import Spec
from bugrepro.environments.planning.locks import Lock
from bugrepro.execution.trial import Trial
from bugrepro.results.model import Location
from bugrepro.symptoms.odds import Rate, Risk


def runs(row, risk, rate=None, repeat=1):
    trial = Trial(None, Spec(), Location("bug", "bug.py"), (), risk=risk, rate=rate or Rate())
    return tables.answer(trial, Lock("3.11", None, ()), row, repeat=repeat).cell.runs


@pytest.mark.parametrize(
    ("risk", "with_the_bug", "without"),
    [(Risk.PROBE, 1, 1), (Risk.CLAIM, 3, 3), (Risk.BASELINE, 7, 7), (Risk.FIX, 1, 10)],
)
def test_a_steady_bug(risk, with_the_bug, without):
    assert (runs("b", risk), runs("g", risk), runs("f", risk)) == (with_the_bug, without, 1)


@given(st.sampled_from(Risk), st.integers(1, 9), st.integers(1, 20))
def test_a_flaky_bug_is_missed_no_more_often_than_the_risk_allows(risk, sightings, misses):
    rate = Rate(sightings, sightings + misses)
    made = runs("g", risk, rate)
    assert rate.chance_to_miss(made) <= risk.miss or made == risk.limit
    assert made >= runs("g", risk)


@given(st.integers(0, 30))
def test_a_sighting_ends_the_runs_soon(passes):
    assert passes < runs("g" * passes + "b", Risk.FIX, Rate(1, 20)) <= 2 * passes + 1


@given(st.sampled_from(Risk), st.integers(1, 40))
def test_the_user_can_ask_for_more(risk, repeat):
    assert runs("g", risk, repeat=repeat) >= repeat

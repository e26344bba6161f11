"""Hypothesis, used as a source of inputs and as a shrinker."""

import random
from collections.abc import Callable
from typing import Any

import hypothesis
from hypothesis.errors import Flaky, NoSuchExample

from bugrepro.support.errors import UsageError
from bugrepro.workflows.inputs.space import InputSpace


class _Escape(BaseException):
    """Carries the harness's own error past Hypothesis, which would try to shrink it."""


def smallest(
    space: InputSpace, wanted: Callable[[Any], bool], *, examples: int, seed: int
) -> Any | None:
    """The same seed draws the same inputs again, up to the first that is wanted."""

    def condition(drawn: object) -> bool:
        try:
            return wanted(drawn)
        except Exception as error:
            raise _Escape(error) from None

    settings = hypothesis.settings(
        max_examples=examples,
        database=None,
        deadline=None,
        derandomize=False,
        print_blob=False,
        phases=(hypothesis.Phase.generate, hypothesis.Phase.shrink),
        verbosity=hypothesis.Verbosity.quiet,
    )
    try:
        return hypothesis.find(
            space.strategy, condition, settings=settings, random=random.Random(seed)
        )
    except _Escape as escape:
        raise escape.args[0] from None
    except (NoSuchExample, Flaky):
        return None
    except Exception as error:
        raise UsageError(
            f"{space.source}: strategy: {type(error).__name__}: {error}. Mend it so that it draws."
        ) from None

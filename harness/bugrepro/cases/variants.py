"""What --vary makes of a case. A variant is a value for each name that is varied."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

from bugrepro.cases.model import Case, Spec
from bugrepro.support.errors import UsageError

Variant = dict[str, str]
MAX_VARIANTS = 64
_PYTHON = "python"


def variants_of(choices: Sequence[tuple[str, tuple[str, ...]]]) -> list[Variant]:
    """Every combination of the values. With no choices: one variant that changes nothing."""
    merged: dict[str, dict[str, None]] = {}
    for name, values in choices:
        merged.setdefault(name, {}).update(dict.fromkeys(values))
    combinations = itertools.islice(itertools.product(*merged.values()), MAX_VARIANTS + 1)
    found = [dict(zip(merged, values, strict=True)) for values in combinations]
    if len(found) > MAX_VARIANTS:
        raise UsageError(f"--vary: makes more than {MAX_VARIANTS} variants. Name fewer values.")
    return found


def varied(case: Case, variant: Variant) -> Case:
    pins = {name: replace(p, spec=varied_spec(p.spec, variant)) for name, p in case.pins.items()}
    return replace(case, pins=pins)


def varied_spec(spec: Spec, variant: Variant) -> Spec:
    return replace(
        spec,
        python=variant.get(_PYTHON, spec.python),
        variables=spec.variables | {k: v for k, v in variant.items() if k != _PYTHON},
        assignments=tuple(each for each in spec.assignments if each.name not in variant),
        variant=variant,
    )


def own_first(case: Case, variants: Sequence[Variant]) -> list[Variant]:
    """The variants, those nearest to the case's own setup first: they are likeliest to fail."""
    spec = case.pin().spec
    own = {_PYTHON: spec.python, **spec.variables, **{a.name: a.value for a in spec.assignments}}
    return sorted(variants, key=lambda each: sum(own.get(k) != v for k, v in each.items()))


def with_variant(text: str, variant: Variant) -> str:
    """The text, followed by words such as "with Python 3.12, A=b"."""
    words = (f"Python {v}" if k == _PYTHON else f"{k}={v}" for k, v in variant.items())
    return f"{text} with {', '.join(words)}" if variant else text


def flags_for(variant: Variant) -> list[str]:
    return [word for name, value in variant.items() for word in ("--vary", f"{name}={value}")]

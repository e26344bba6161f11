"""Which Python was the usual one on a given day."""

import datetime
from collections.abc import Iterable

ESTABLISHED_AFTER = datetime.timedelta(days=274)
_IRREGULAR = {
    "2.7": datetime.date(2010, 7, 3),
    "3.6": datetime.date(2016, 12, 23),
    "3.7": datetime.date(2018, 6, 27),
}


def released(python: str) -> datetime.date:
    # From 3.8 on there is one each October (PEP 602).
    major, minor = python.split(".")[:2]
    return _IRREGULAR.get(f"{major}.{minor}") or datetime.date(2011 + int(minor), 10, 10)


def available(today: datetime.date) -> list[str]:
    return [name for minor in range(6, 100) if released(name := f"3.{minor}") <= today]


def by_preference(pythons: Iterable[str], day: datetime.date) -> list[str]:
    """The newest that was established, then older ones, then those that were still new."""
    ordered = sorted(pythons, key=released)
    established = [name for name in ordered if released(name) + ESTABLISHED_AFTER <= day]
    return established[::-1] + ordered[len(established) :]

"""An axis of releases whose points are picked out, and not given by a range."""

import functools
from dataclasses import dataclass, fields
from typing import Any, Self

from bugrepro.environments.planning.releases import Release
from bugrepro.workflows.axes.releases import ReleaseAxis


@dataclass(frozen=True)
class ChosenReleases(ReleaseAxis):
    chosen: list[Release]

    @classmethod
    def of(cls, axis: ReleaseAxis, chosen: list[Release], **more: Any) -> Self:
        shared = {each.name: getattr(axis, each.name) for each in fields(ReleaseAxis)}
        return cls(**shared, chosen=chosen, **more)

    @functools.cached_property
    def points(self) -> list[Release]:
        return self.chosen

"""Which packages a report may have where the index is private, since its script could print them.

Nothing here looks up a name that a report chose: the answer would tell whether that name exists.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from packaging.requirements import Requirement

from bugrepro.cases.model import name_of
from bugrepro.execution.engine import Engine
from bugrepro.support.credentials import may_be_private
from bugrepro.support.settings import package_of_file
from bugrepro.workflows.options import ReadsReport


@dataclass(frozen=True)
class Rationed:
    allowed: tuple[str, ...]
    withheld: tuple[str, ...] = ()


def limits_reports(engine: Engine, options: ReadsReport) -> bool:
    return not options.any_package and may_be_private(engine.settings)


def ration(engine: Engine, wanted: Sequence[str], installed: Iterable[str]) -> Rationed:
    """Splits a report's requirements. `installed` are the packages that it gets without asking."""
    if not wanted:
        return Rationed(())
    given = filter(None, (package_of_file(path.name) for path in engine.index.local_paths()))
    families = set(map(engine.profiles.family, (*installed, *given)))
    allowed, withheld = [], []
    for text in wanted:
        requirement = Requirement(text)
        if engine.profiles.family(text) not in families:
            withheld.append(name_of(text))
            continue
        # An extra brings further packages.
        withheld += (f"{name_of(text)}[{extra}]" for extra in sorted(requirement.extras))
        requirement.extras = set()
        allowed.append(str(requirement))
    return Rationed(tuple(allowed), tuple(withheld))


def why_withheld(package: str, withheld: Iterable[str]) -> str:
    return (
        f"withheld {', '.join(withheld)}: the index may be private, so a report gets only "
        f"{package} and its dependencies. --requires allows one more, and --any-package all"
    )

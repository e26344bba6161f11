"""The flags of repro bisect, where --good and --bad are files."""

from dataclasses import replace
from pathlib import Path

from bugrepro.cases.model import Case
from bugrepro.execution.session import Session
from bugrepro.results.model import Results
from bugrepro.support.cancellation import time_limit
from bugrepro.support.errors import (
    Exit,
    OutOfTime,
    UsageError,
)
from bugrepro.support.package_lists import read_package_list
from bugrepro.workflows.options import BisectOptions
from bugrepro.workflows.upgrade.ends import EndFinder
from bugrepro.workflows.upgrade.listed import Listed, with_flags
from bugrepro.workflows.upgrade.search import UpgradeSearch
from bugrepro.workflows.watching import Watch, without_declared

_REFUSED = ("package", "history", "releases", "repo", "save", "date", "pre", "nightly", "override")


def bisect_environments(session: Session, case: Case, options: BisectOptions) -> Results:
    given = options.as_flags(*_REFUSED)
    given += ["--by"] * (options.by != "release") + ["--only fixed"] * (options.only == "fixed")
    if given:
        raise UsageError(f"{given[0]} does not go with two environments. Leave it out.")
    if not (options.good and options.bad):
        raise UsageError("--good and --bad must both be files that list an environment. Give both.")
    flags = options.case_flags
    lists = [read_package_list(Path(each)) for each in (options.good, options.bad)]
    lists = [with_flags(each, flags.requires, flags.python) for each in lists]
    session.add_case(case := without_declared(session, case, options))
    pin = replace(case.pin(), spec=flags.apply(case.pin().spec))
    case = replace(case, pins={**case.pins, pin.name: pin})
    watch = options.watch and Watch(options.watch)
    again = options.as_flags("good", "bad", "watch", "only", "explain")
    try:
        with time_limit(options.budget, since=options.started):
            finder = EndFinder(Listed(session, lists, pin.spec), case, watch or None)
            search = UpgradeSearch(finder, session.replay("bisect", case, *again))
            search.find_causes(explain=options.explain)
            if not options.only:
                search.find_later_fixes()
    except OutOfTime as stop:
        if not (session.results.upgrade and session.results.upgrade.causes):
            raise OutOfTime(
                f"{stop} before a culprit was found. Run it again, and it resumes."
            ) from None
        session.remark(f"The search stopped because {stop}. Run it again, and it resumes.")
        return session.finish(Exit.OK, complete=False)
    return session.finish(Exit.OK)

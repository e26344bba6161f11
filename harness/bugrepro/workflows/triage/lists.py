"""For a report that pastes the lists of a good and of a bad environment."""

from bugrepro.cases.model import Case
from bugrepro.results.model import Results
from bugrepro.support.errors import NoAnswer
from bugrepro.workflows.allowed_packages import limits_reports
from bugrepro.workflows.triage.attempts import Attempts
from bugrepro.workflows.upgrade.ends import EndFinder, WrongWayRound
from bugrepro.workflows.upgrade.listed import Listed
from bugrepro.workflows.upgrade.search import UpgradeSearch


def search_lists(attempts: Attempts, case: Case, results: Results) -> None:
    """Fills `results`. The runs tell which list is the good one."""
    session, lists, spec = attempts.session, attempts.reading.lists, case.pin().spec
    if limits_reports(session.engine, attempts.options):
        raise NoAnswer("the index may be private, and only --any-package lets a list name more.")
    own, session.results = session.results, results
    try:
        try:
            search = UpgradeSearch(EndFinder(Listed(session, lists, spec), case))
        except WrongWayRound:
            search = UpgradeSearch(EndFinder(Listed(session, lists[::-1], spec), case))
        search.find_causes(explain=False)
    finally:
        session.results = own

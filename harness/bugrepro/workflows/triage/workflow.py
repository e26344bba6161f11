"""repro triage: reads each report, runs it, and answers what a maintainer would want to know."""

import time
from dataclasses import replace

from bugrepro.execution.session import Session
from bugrepro.results.merging import LISTS_OF_A_TRIAGE
from bugrepro.results.model import Results, Status, TriageInfo
from bugrepro.support.errors import Exit, UsageError, describe_error
from bugrepro.support.files import check_vacant
from bugrepro.workflows.options import TriageOptions
from bugrepro.workflows.reports import Source, sources_of
from bugrepro.workflows.triage.one_report import Triage

_ANSWERS = (Status.CONFIRMED, Status.FIXED, Status.OBSERVED)


def triage(session: Session, options: TriageOptions) -> Results:
    sources, is_a_collection = sources_of(options.targets)
    if not sources:
        raise UsageError(
            "REPORT: there is no report there. Name a file, an issue's address, or '-'."
        )
    if len(sources) > 1 or is_a_collection:
        return _backlog(session, options, sources)
    if options.case:
        check_vacant(options.case)
    info = Triage(session, sources[0], options, "report", options.started).run()
    code = Exit.OK if info.status in _ANSWERS or options.dry_run else Exit.NO_ANSWER
    return session.finish(code, complete=not info.stopped)


def _backlog(session: Session, options: TriageOptions, sources: list[Source]) -> Results:
    """One session serves them all, so that they share environments and parents."""
    if given := options.as_flags("case", "script", "bad", "good", "seed"):
        raise UsageError(f"{given[0]}: is for one report. Leave it out, or name only that report.")
    options = options.replace(examples=0)  # the table has no room for a trigger
    whole, infos = session.results, list[TriageInfo]()
    whole.triages = infos
    for number, source in enumerate(sources, 1):
        session.results = own = Results(notes=whole.notes)
        session.reporter.note(f"report {number} of {len(sources)}: {source.name}")
        name, error = f"report-{number}", ""
        try:
            Triage(session, source, options, name, time.monotonic()).run()
        except Exception as reason:  # one bad report does not stop the others
            error = describe_error(reason)
        finally:
            info = own.triage or TriageInfo(verdict=error, report=source.name, case=name)
            infos.append(
                replace(info, remarks=(*info.remarks, error)) if own.triage and error else info
            )
            for key in LISTS_OF_A_TRIAGE:
                setattr(whole, key, [*(getattr(whole, key) or ()), *(getattr(own, key) or ())])
            session.results, whole.notes = whole, own.notes
    has_failed = any(not (each.status or (options.dry_run and not each.verdict)) for each in infos)
    complete = not any(each.stopped for each in infos)
    return session.finish(Exit.NO_ANSWER if has_failed else Exit.OK, complete=complete)

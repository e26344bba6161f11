"""repro cache: shows what the cache holds, or makes it smaller."""

from dataclasses import replace

from bugrepro.execution.session import Session
from bugrepro.results.model import Results
from bugrepro.results.text.files import size_text
from bugrepro.support.errors import Exit, UsageError
from bugrepro.support.settings import parse_size
from bugrepro.workflows.options import CacheOptions


def cache(session: Session, options: CacheOptions) -> Results:
    """Shows or prunes the cache. Pruning keeps interpreters, stored results and what is in use."""
    if options.action == "info" and options.keep is not None:
        raise UsageError("--keep goes with `repro cache prune`. Leave it out.")
    keep, profiles = parse_size(options.keep or "0", "--keep"), session.engine.profiles
    with session.reporter.task("cache") as say, session.engine.backend.store(say) as store:
        usage = before = store.usage()
        if options.action == "prune":
            store.prune(keep)
            usage = store.usage()
            removed = len(before.environments) - len(usage.environments)
            freed = size_text(before.size - usage.size)
            session.remark(f"Removed {removed} environments, and freed {freed}.")

    def frameworks_first(packages: dict[str, str]) -> dict[str, str]:
        return dict(sorted(packages.items(), key=lambda p: profiles.of(p[0]) not in profiles.known))

    listed = [replace(e, packages=frameworks_first(e.packages)) for e in usage.environments]
    return session.finish(Exit.OK, cache=replace(usage, environments=listed))

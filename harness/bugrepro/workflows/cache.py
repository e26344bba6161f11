"""repro cache: what the cache holds, and making it smaller."""

import datetime

from bugrepro.execution.session import Session
from bugrepro.support.cache_usage import CacheUsage
from bugrepro.support.errors import Exit


def info(session: Session) -> Exit:
    with session.progress.task("cache") as say, session.engine.backend.store(say) as store:
        usage = store.usage()
    known = session.engine.profiles
    rows = [("last used", "size", "python", "packages")]
    for each in reversed(usage.environments):
        names = sorted(each.packages, key=lambda name: known.of(name) not in known.known)
        listed = ", ".join(f"{name} {each.packages[name]}" for name in names[:2])
        more = f" and {len(names) - 2} more" if len(names) > 2 else ""
        used = datetime.datetime.fromtimestamp(each.last_used).strftime("%Y-%m-%d %H:%M")
        rows.append((used, _size(each.size), each.python, listed + more))
    if usage.environments:
        session.document.table(rows)
    session.document.say(_totals(usage))
    session.results.cache = usage
    return Exit.OK


def prune(session: Session, *, keep: int = 0) -> Exit:
    """Interpreters, stored results and whatever is in use stay."""
    with session.progress.task("cache") as say, session.engine.backend.store(say) as store:
        before = store.usage()
        store.prune(keep)
        after = store.usage()
    removed = len(before.environments) - len(after.environments)
    session.document.say(
        f"Removed {removed} environments, and freed {_size(before.size - after.size)}."
    )
    session.document.say(_totals(after))
    session.results.cache = after
    return Exit.OK


def _totals(usage: CacheUsage) -> str:
    return (
        f"{usage.place}: {len(usage.environments)} environments; {_size(usage.size)} of a budget "
        f"of {_size(usage.budget)}, with downloads and interpreters, and shared files counted once."
    )


def _size(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{max(size, 0) / 1e6:.0f} MB"

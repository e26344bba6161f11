"""repro report: merges results files, and draws them as a page."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bugrepro.results.formats import read_results
from bugrepro.results.merging import merge
from bugrepro.results.model import Results, Source
from bugrepro.support.errors import UsageError
from bugrepro.support.files import save
from bugrepro.workflows.options import ReportOptions
from bugrepro.workflows.publishing import fit_for_a_page


def report(options: ReportOptions) -> Results:
    """Merges the files. Their surprises do not set the exit code: their own commands did that."""
    files, html = list(map(Path, options.targets)), options.html
    sources = [
        Source(name, read_results(path)) for name, path in zip(_names(files), files, strict=True)
    ]
    if html == Path("-"):
        raise UsageError("--html: standard output is for the summary. Name a file.")
    if html and any(html.resolve() == path.resolve() for path in files):
        raise UsageError(f"--html: {html} is one of the results files. Name another.")
    merged = merge(sources)
    if html:
        from bugrepro.results.html.page import render_page  # slow to load

        shown = [replace(s, results=fit_for_a_page(s.results, options)) for s in sources]
        save(html, render_page(merge(shown), Path.cwd()).encode())
    return replace(merged, page=str(html) if html else None)


def _names(files: Sequence[Path]) -> list[str]:
    """The shortest ends of the paths that tell them apart. The page is passed around."""
    for depth in range(1, max(len(path.parts) for path in files) + 1):
        names = ["/".join(path.parts[-depth:]) for path in files]
        if len(set(names)) == len(set(files)):
            return names
    return list(map(str, files))

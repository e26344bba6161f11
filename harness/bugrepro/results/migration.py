"""Brings a results file that an earlier bugrepro wrote up to date. No other code knows of those.

Each step fills in a key that was added later, from the keys that the file does have.
"""

from dataclasses import replace

from bugrepro.results.model import AxisInfo, Cell, Results


def migrated(results: Results) -> Results:
    return replace(
        results,
        command=results.command or _command(results),
        cells=[cell if cell.coordinates else _cell(cell, results) for cell in results.cells],
        axes=_axes(results) or results.axes,
    )


def _command(results: Results) -> str:
    if results.checks:
        return "verify"
    if results.boundaries:
        return "bisect"
    if results.batches and not any(cell.pin for cell in results.cells):
        return "shapes"
    if any(cell.release for cell in results.cells):
        return "matrix"
    return "cache" if results.cache else "run"


def _cell(cell: Cell, results: Results) -> Cell:
    package = cell.package or _package(cell, results)
    return replace(cell, package=package, coordinates=_coordinates(cell))


def _package(cell: Cell, results: Results) -> str | None:
    """The one that was searched, or else the only one that the cell can be about."""
    searched = next((b.package for b in results.boundaries or () if b.case == cell.case), None)
    if searched and (cell.release or searched in cell.packages):
        return searched
    at_release = [name for name, version in cell.packages.items() if version == cell.release]
    candidates = at_release or list(cell.packages)
    return candidates[0] if len(candidates) == 1 else None


def _coordinates(cell: Cell) -> dict[str, str]:
    found = {"commit": cell.commit, "release": cell.release, "pin": cell.pin}
    if cell.commit or cell.release:
        found["history"] = cell.history or cell.package
    elif not cell.pin:
        found["date"] = cell.date
    if cell.candidate:
        found["candidate"] = "yes"
    return {name: value for name, value in found.items() if value}


def _axes(results: Results) -> list[AxisInfo]:
    """The listed axes, and one of unknown size for each range or boundary that is on none."""
    implied = [AxisInfo(s.case, "release", s.package, s.history) for s in results.ranges or ()]
    implied += [
        AxisInfo(boundary.case, boundary.axis, boundary.package, boundary.history)
        for boundary in results.boundaries or ()
        if boundary.axis not in ("commit", "nightly")
    ]
    listed = results.axes or []
    missing = {(axis.case, axis.history): axis for axis in implied}
    for axis in listed:
        missing.pop((axis.case, axis.history), None)
    return [*listed, *missing.values()]

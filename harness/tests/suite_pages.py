"""Writes what the docs say of each case from its case.toml. `nox -s suite_pages` runs it."""

import re
import textwrap
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from bugrepro.cases.targets import find_cases

ROOT = Path(__file__).resolve().parents[2]
FRAMEWORKS = ("tensorflow", "keras", "paddle", "jax", "torch")


def affected(history):
    """A range that starts where the search did may have begun before."""
    searched_from, searched_to = _bounds(history.releases)
    ranges = []
    for specifier in history.affected:
        first, gone = _bounds(specifier)
        if not first or (searched_from and Version(first) <= Version(searched_from)):
            first = (
                f"{first or searched_from} (the oldest judged)"
                if first or searched_from
                else "the oldest on the index"
            )
        end = ", and as far as was searched" if searched_to else ", with no fixed release found"
        ranges.append(f"from {first}" + (f", gone in {gone}" if gone else end))
    return f"{history.package} {'; '.join(ranges)}"


def pages():
    """Each file, as it should be."""
    cases = find_cases([str(ROOT / "cases")])
    rows = [
        f"| [{case.name}](../cases/{case.name}/README.md) | {affected(case.histories[0])} | "
        f"{', '.join(tag for tag in case.tags if tag not in FRAMEWORKS)} |"
        for case in cases
    ]
    table = "\n".join(["| case | affected | tags |", "| --- | --- | --- |", *rows])
    suite = ROOT / "docs" / "suite.md"
    text = re.sub(r"(?m)^\d+(?= real)", str(len(cases)), suite.read_text(encoding="utf-8"))
    found = {suite: re.sub(r"(?m)^\| case \|.*(\n\|.*)*", table, text)}
    for case in cases:
        readme = case.path / "README.md"
        words = ". ".join(map(affected, case.histories))
        paragraph = textwrap.fill(f"**Affected.** {words}.", 100, break_on_hyphens=False)
        text = readme.read_text(encoding="utf-8")
        found[readme] = re.sub(r"(?m)^\*\*Affected\.\*\*.*(\n.+)*", paragraph, text)
    return found


def _bounds(specifier):
    by_sign = {each.operator: each.version for each in SpecifierSet(specifier)}
    assert by_sign.keys() <= {">=", "<", "<="}, f"write {specifier} with >= and <"
    return by_sign.get(">="), by_sign.get("<") or by_sign.get("<=")


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")

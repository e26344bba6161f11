"""Tells apart different scripts that have one name in several results files. No I/O."""

from collections.abc import Sequence
from dataclasses import is_dataclass, replace
from typing import Any

from bugrepro.results.model import Results, Source


def with_unique_case_names(sources: Sequence[Source]) -> list[Source]:
    """Where one name stands for several scripts, each gets the name of the first file it is in."""
    abouts = [about for source in reversed(sources) for about in source.results.cases]
    first_learnt = {about.code: about.learnt for about in abouts if about.learnt}
    scripts = [_scripts_of(source.results, first_learnt) for source in sources]
    files: dict[str, dict[str, str]] = {}
    for source, own in zip(sources, scripts, strict=True):
        for case, script in own.items():
            files.setdefault(case, {}).setdefault(script, source.name.removesuffix(".json"))
    found = []
    for source, own in zip(sources, scripts, strict=True):
        names = {case: f"{case} ({files[case][own[case]]})" for case in own if len(files[case]) > 1}
        found.append(renamed(source, names) if names else source)
    return found


def _scripts_of(results: Results, first_learnt: dict[str | None, str]) -> dict[str, str]:
    """What identifies each report of a backlog, and each lone script with the bug that it shows."""
    scripts = {}
    for about in results.cases:
        if about.code:
            other_bug = "" if about.learnt in (None, first_learnt.get(about.code)) else about.learnt
            scripts[about.case] = f"{_without_comments(about.code)}\n{other_bug}"
    return scripts | {t.case: f"{t.report}\n{t.script}" for t in results.triages or ()}


def _without_comments(code: str) -> str:
    """`--save` writes to a script's comments, and it is still the same script."""
    return "\n".join(line for line in code.split("\n") if line.lstrip()[:1] not in ("", "#"))


def renamed(value: Any, names: dict[str, str]) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(renamed(each, names) for each in value)
    if not is_dataclass(value) or isinstance(value, type):
        return value
    fields = {
        key: names.get(each, each) if key == "case" else renamed(each, names)
        for key, each in vars(value).items()
    }
    return replace(value, **fields)

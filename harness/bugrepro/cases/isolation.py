"""Tells whether a file is a stranger's, even if its case is too broken to load."""

import os
import re
from pathlib import Path

from bugrepro.cases.script_table import is_lone_case, script_table
from bugrepro.support import values
from bugrepro.support.errors import UsageError
from bugrepro.support.files import MAX_TEXT_BYTES, read_text
from bugrepro.support.table import Table

_KEY = re.compile(rb"(?m)^[# \t]*isolated\s*=")


def isolated_by(path: Path) -> Path | None:
    """The case.toml of the isolated case that holds this file or folder, or else the script itself.

    The outermost case decides, since all within it is its author's. Links are followed.
    """
    for whole in dict.fromkeys(map(Path, (os.path.abspath(path), os.path.realpath(path)))):
        for folder in (*reversed(whole.parents), whole):
            if os.path.isfile(source := folder / "case.toml") and _says_isolated(source):
                return source
    return (
        path if os.access(path, os.R_OK) and is_lone_case(path) and _says_isolated(path) else None
    )


def _says_isolated(source: Path) -> bool:
    try:
        if source.name == "case.toml":
            table = Table.parse(source, read_text(source))
        else:
            table = script_table(source).table("tool").table("repro")
        return bool(table.get("isolated", values.flag))
    except UsageError:
        if not os.access(source, os.R_OK):
            return True
        with source.open("rb") as file:
            return bool(_KEY.search(file.read(MAX_TEXT_BYTES)))

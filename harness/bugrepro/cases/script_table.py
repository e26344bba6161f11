"""Finds and reads a script's PEP 723 block."""

import re
from pathlib import Path

from bugrepro.support.errors import UsageError
from bugrepro.support.files import MAX_TEXT_BYTES, read_text
from bugrepro.support.table import Table

SCRIPT_BLOCK = re.compile(r"(?m)^# /// script[ \t]*\n((?:#(?:[ \t].*)?\n)*?)# ///[ \t]*$")
# Also as it is mistyped, so that such a block is refused and not passed over.
BLOCK_START = re.compile(r"(?mi)^[^\S\n]*#[^\S\n]*///[^\S\n]*script[^\S\n]*$")


def script_table(path: Path) -> Table:
    """The contents of its block, which are empty if it has none."""
    source = read_text(path)
    blocks = SCRIPT_BLOCK.findall(source)
    if len(blocks) != len(BLOCK_START.findall(source)) or len(blocks) > 1:
        raise UsageError(
            f"{path}: needs one block from '# /// script' to '# ///', each line starting with '# '."
        )
    return Table.parse(path, uncommented("".join(blocks)))


def uncommented(block: str) -> str:
    return re.sub(r"(?m)^#[ \t]?", "", block)


def is_lone_case(path: Path) -> bool:
    """Whether the file is a script with a PEP 723 block, which makes it a case in a folder."""
    if path.suffix.lower() != ".py" or not path.is_file():
        return False
    with path.open("rb") as file:
        # Without its zero bytes a script in UTF-16 is found too, and can be refused by name.
        start = file.read(MAX_TEXT_BYTES).replace(b"\0", b"")
    return bool(BLOCK_START.search(start.decode("ascii", "ignore").replace("\r", "\n")))

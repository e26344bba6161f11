"""The escape codes by which a program colours a terminal's text, or moves its cursor."""

import re

ESCAPE_CODE = re.compile(r"\x1b\[[0-9;?]{0,40}[A-Za-z]")


def uncoloured(text: str) -> str:
    return ESCAPE_CODE.sub("", text)

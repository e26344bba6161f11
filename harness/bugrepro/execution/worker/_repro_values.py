"""Values that cross between the harness and an old Python."""

import sys

MYPY = False
if MYPY:
    from typing import Any, Dict

TEXT = type(b"".decode("ascii"))
COLLECTIONS = {"tuple": tuple, "list": list, "set": set, "frozenset": frozenset}  # type: Dict[str, Any]


def rebuild(wire):
    # type: (Any) -> Any
    """The reverse of bugrepro.cases.keywords.to_wire."""
    if not isinstance(wire, list):
        return wire
    kind, content = wire
    if kind == "int":
        return int(content)
    if kind == "float":
        return float(content)
    if kind == "complex":
        return complex(*map(rebuild, content))
    if kind == "bytes":
        return bytes(bytearray(content))
    if kind == "text":
        escaped = "".join("\\U%08x" % point for point in content).encode("ascii")
        value = escaped.decode("unicode_escape")
        return str(value) if all(point < 128 for point in content) else value
    if kind == "dict":
        return {rebuild(key): rebuild(item) for key, item in content}
    return COLLECTIONS[kind](map(rebuild, content))


def native(value):
    # type: (Any) -> Any
    """As this Python's own str."""
    return value if isinstance(value, str) else value.encode(sys.getfilesystemencoding())


def text(value):
    # type: (Any) -> str
    """Valid Unicode for anything, even an exception whose __str__ fails."""
    for convert in (TEXT, str, repr):
        try:
            found = convert(value)  # type: Any
        except Exception:
            continue
        raw = found if isinstance(found, bytes) else found.encode("utf-8", "backslashreplace")
        decoded = raw.decode("utf-8", "replace")  # type: str
        return decoded
    return "<unprintable>"

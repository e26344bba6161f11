"""Turns a failure into a symptom, for a script that declares none. No I/O."""

import re

from bugrepro.cases.model import Symptom
from bugrepro.running.judging import Script
from bugrepro.running.outcome import Ending, Outcome, Raised, telling_lines

_VARYING = re.compile(
    r"(?P<path>(?<![\w/])(?:[A-Za-z]:\\|\.{0,2}/)[^\s'\"`,:;()\[\]]+)"
    r"|(?P<address>\b0x[0-9a-fA-F]+\b)"
    r"|(?P<number>(?<![A-Za-z\d])-?\d+(?:\.\d+)*(?:e[-+]?\d+)?)"
    r"|(?P<space>\s+)"
)
_STANDS_FOR = {"path": r"\S+", "address": r"0x\w+", "number": r"-?\d[\d.e+-]*", "space": r"\s+"}
_LONGEST_WHOLE = 300


def learn(outcome: Outcome, script: Script) -> Symptom:
    """Raises ValueError, with the reason, for a failure that says nothing about a bug."""
    during = "import" if outcome.importing else None
    around = next((each for each in reversed(script.statements(outcome)) if each), [])
    line = around[-1] if around and not during else None
    if outcome.exception:
        _refuse_own_mistakes(outcome, outcome.exception, script)
        pattern = _pattern(outcome.exception.message)
        wordless = not re.search("[^\\W\\d]", _VARYING.sub("", outcome.exception.message))
        return Symptom(
            raises=outcome.exception.name,
            match=None if wordless else pattern,
            line=line if wordless else None,
            during=during,
        )
    if outcome.ending is Ending.SIGNAL and outcome.signal not in ("SIGKILL", "SIGTERM", "SIGINT"):
        return Symptom(signal=outcome.signal, line=line, during=during)
    if outcome.ending is Ending.TIMEOUT and not during:
        # Within a loop, the line at which a hang is caught is chance.
        loops = [statement for statement in around if re.match(r"(for|while)\b", statement)]
        return Symptom(hangs=outcome.waited, line=loops[0] if loops else line)
    raise ValueError("only an exception, a crash or a hang can be a symptom")


def fails_alike(one: Outcome, other: Outcome, script: Script | None = None) -> bool:
    """Wording changes between releases, so with `script`, which both ran, the place may do."""
    if one.kind != other.kind or not (one.exception and other.exception):
        return one.kind == other.kind
    messages = {_pattern(outcome.message) for outcome in (one.exception, other.exception)}
    # Any wrong number is an AssertionError, so only its words can tell two apart.
    if len(messages) == 1 or not script or one.kind == "AssertionError":
        return len(messages) == 1
    return script.statements(one)[-1:] == script.statements(other)[-1:]


def _refuse_own_mistakes(outcome: Outcome, raised: Raised, script: Script) -> None:
    if any(frame.file != script.name and "importlib" not in frame.file for frame in outcome.frames):
        return
    if "SyntaxError" in (raised.name, *raised.bases) and not outcome.importing:
        raise ValueError("the script is not valid on this Python")
    if re.fullmatch(r"No module named '?\w+'?", raised.message):
        raise ValueError("the script imports a package that is not among its requirements")
    if raised.name == "SystemExit":
        raise ValueError("an exit code says nothing of the cause; let the script raise or assert")


def _pattern(message: str) -> str:
    if len(message) <= _LONGEST_WHOLE and "\x1b" not in message:
        return rf"^\s*{_generalised(message.strip())}\s*$"
    lines = (
        line[:_LONGEST_WHOLE].rsplit(" ", 1)[0] if len(line) > _LONGEST_WHOLE else line
        for line in telling_lines(message)[:3]
    )
    return "(?s)" + ".*".join(map(_generalised, lines))


def _generalised(text: str) -> str:
    parts, done = [], 0
    for found in _VARYING.finditer(text):
        stand_in = " " if found[0] == " " else _STANDS_FOR[str(found.lastgroup)]
        parts += [_escaped(text[done : found.start()]), stand_in]
        done = found.end()
    return "".join(parts) + _escaped(text[done:])


def _escaped(text: str) -> str:
    """Less than re.escape, since people read and edit these patterns."""
    return re.sub(r"[\\.^$*+?{}\[\]|()]", r"\\\g<0>", text)

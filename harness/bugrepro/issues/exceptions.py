"""The last exception of a report, and the fatal signal if it names one."""

import re
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, replace

from bugrepro.issues.cues import Side, side_of_output
from bugrepro.issues.lines import CJK, Line, lead_of
from bugrepro.issues.syntax import comment_of
from bugrepro.issues.tracebacks import is_frame
from bugrepro.support.tracebacks import HEADER

_NAME = r"(?P<module>(?:[A-Za-z_]\w{0,60}\.){0,10})(?P<name>_?[A-Za-z]\w{0,80})"
_OWN_LINE = re.compile(
    rf"\s{{0,40}}(?:E {{2,8}}|\[rank\d+\]: )?[`*]{{0,3}}{_NAME}"
    r"(?: \(see above for traceback\))?(?:(?P<colon>:)\*{0,2}(?: |$)|$)",
    re.ASCII,
)
_WITHIN = re.compile(rf"(?<![\w.])(?<!except ){_NAME}: (?=\S)", re.ASCII)
_USUAL = re.compile(r"\w(?:Error|Exception)$|^(?:Exception|StopIteration|KeyboardInterrupt)$")
_HUMPED = re.compile(r"_?[A-Z][a-z]+[A-Z]")
_CHAIN = re.compile(r"During handling of the above|The above exception was")
_LEAD_IN = re.compile(r"(?:^|:)$|^Exception encountered when|^Traceback \(most|root error\(s\)")
_ROOT = re.compile(r"\s{0,8}\(0\) [\w ]{1,30}: +(\S.*)")
_UNTELLING = re.compile(r"\s|[-=*#]{3}|\d+ |Node: |.*:$")
# The canonical status codes of Abseil and gRPC, which C++ cores log before Python raises.
_STATUS = re.compile(
    r"(?i): (invalid.argument|not.found|already.exists|permission.denied|resource.exhausted"
    r"|failed.precondition|out.of.range|unimplemented|internal|data.loss): (?=\S)"
)
_TRAILER = re.compile(rf" \(?at [\[(]?[./]| ?\[\[(?:\{{\{{|Node|node)| \[(?:Op|Hint):| [{CJK}]")
_VARYING = re.compile(
    r"\{\{function_node [^}]{0,300}\}\}|\b0x[0-9a-fA-F]{6,}|\[(?:\.\.\.|…)\]"
    r"|(?<![\w/])(?:[A-Za-z]:\\|[.~]{0,2}/(?=\w))[^\s'\",)\]]+"
)
_WARNING = re.compile(r"\b([A-Z]\w{0,60}Warning): ([^`]{1,400})")
_WISH = re.compile(r"(?i)expect|should|correctly|期望|预期|应该|正确")
_CONTRAST = re.compile(r"(?i)\b(?:not|instead(?: of)?|rather than)\W*$")
_LONGEST = 200
_MOST = 20
_SIGNALS = {
    "SIGSEGV": r"segmentation fault|seg ?fault|段错误|access violation|0xC0000005|exit code 139",
    "SIGABRT": r"aborted +\(core dumped\)|^aborted$|error: aborted|abort trap|已放弃 ?[(（]"
    r"|exit code 134|\.(?:cc|h):\d+\] Check failed",
    "SIGFPE": r"floating.point exception|浮点数?例外|exit code 136",
    "SIGILL": r"illegal (?:hardware )?instruction|非法指令|exit code 132",
    "SIGBUS": r"\bbus error|总线错误",
}
_SIGNAL = re.compile(
    "|".join(rf"(?P<{name}>{name}|{words})" for name, words in _SIGNALS.items()), re.IGNORECASE
)


@dataclass(frozen=True)
class Printed:
    name: str
    message: str
    line: Line
    lead_in: bool = False  # the line only introduces a message that follows


@dataclass(frozen=True)
class Pasted:
    """An exception or a warning, as a report shows it."""

    name: str
    message: str  # text that its message contains
    side: Side | None = None
    lead: str = ""  # the words before it


def pasted_warnings(lines: Sequence[Line]) -> list[Pasted]:
    found = (_WARNING.search(line.text) for line in lines if "Warning: " in line.text)
    return list(dict.fromkeys(Pasted(each[1], _steady(each[2])) for each in found if each))[:_MOST]


def pasted_exceptions(lines: Sequence[Line], frames: Set[int]) -> tuple[list[Pasted], list[str]]:
    """With doubts. One that Python printed beats one that a sentence or a log names."""
    doubts = []
    found = _printed(lines, frames)
    if not found and (found := list(_mentioned(lines))):
        doubts.append(
            f"The exception is only mentioned, on line {found[-1].line.number}, with no "
            "traceback. Check its class and where its message ends."
        )
    if not found and (found := list(_logged(lines))):
        doubts.append(
            f"The report prints no exception. {found[-1].name} is inferred from the status "
            f"that line {found[-1].line.number} logs. Check the class."
        )
    if not found:
        return [], ["The traceback is cut off before its exception."] if frames else []
    pasted = [_with_side(each, lines) for each in found[-_MOST:]]
    if all(each.side is Side.GOOD for each in pasted):
        # What it raises now may be told in passing, as in a comment.
        wanted = {each.name for each in pasted}
        seen = (_with_side(each, lines) for each in _mentioned(lines) if each.name not in wanted)
        pasted += [replace(each, side=Side.BAD) for each in seen if not each.side][:_MOST]
    *earlier, last = (f"{each.name}: {each.message}" for each in pasted)
    if others := [each for each in dict.fromkeys(earlier) if each != last]:
        doubts.append(f"The last exception was taken. Before it: {'; '.join(others[-3:])}")
    return pasted, doubts


def _with_side(printed: Printed, lines: Sequence[Line]) -> Pasted:
    line, side = printed.line, None
    lead = lead_of(lines, line.number) if line.fence else line.text.partition(printed.name)[0]
    if line.fence and (comment := comment_of(line.text)):
        lead = comment.partition(printed.name)[0]
    if _WISH.search(lead[-80:]) and side_of_output(lead) is Side.GOOD:
        named = re.findall(r"\w{1,60}Error\b", lead)
        is_contrast = _CONTRAST.search(lead[-20:]) or (named and printed.name not in named)
        side = Side.BAD if is_contrast else Side.GOOD
    return Pasted(printed.name, _steady(printed.message), side, lead)


def last_signal(lines: Sequence[Line]) -> tuple[str | None, list[str]]:
    seen = [str(found.lastgroup) for line in lines for found in _SIGNAL.finditer(line.text)]
    names = sorted(set(seen))
    doubts = [f"Several signals are named ({', '.join(names)}). The last was taken."]
    return (seen[-1] if seen else None), doubts if len(names) > 1 else []


def _printed(lines: Sequence[Line], frames: Set[int]) -> list[Printed]:
    found: list[Printed] = []
    wrapping, after_frame, before = False, False, ""
    for at, line in enumerate(lines):
        if not line.text:
            continue
        if wrapping and (line.fence != found[-1].line.fence or _starts_anew(line, found[-1])):
            wrapping = False
        printed = _on_line(line, after_frame)
        after_frame = at in frames and not printed
        inner = wrapping and (found[-1].lead_in or line.text[0] == " " or before.startswith("---"))
        before = line.text
        if printed and inner:
            # Only the outermost class counts, but the inner message is part of its message.
            found[-1] = replace(found[-1], message=printed.message, lead_in=printed.lead_in)
            wrapping = printed.lead_in
        elif printed:
            found.append(printed)
            wrapping = printed.lead_in
        elif inner and found[-1].lead_in and (root := _ROOT.match(line.text)):
            found[-1] = replace(found[-1], message=root[1], lead_in=False)
        elif inner and found[-1].lead_in and not (at in frames or _UNTELLING.match(line.text)):
            found[-1] = replace(found[-1], message=line.text, lead_in=False)
    # A crash handler's "FatalError: Segmentation fault" is never raised.
    return [e for e in found if not (e.name == "FatalError" and _SIGNAL.search(e.message))]


def _starts_anew(line: Line, outer: Printed) -> bool:
    header = HEADER.search(line.text) and line.text[0] != " " and line.number != outer.line.number
    return bool(header or _CHAIN.match(line.text))


def _on_line(line: Line, after_frame: bool) -> Printed | None:
    text = line.text
    if is_frame(text) or HEADER.search(text):
        # Folded, the exception follows the last frame on the same line.
        found = next((each for each in _WITHIN.finditer(text) if _is_class(each, False)), None)
        return found and _with_message(found, line)
    found = _OWN_LINE.match(text)
    if found and _is_class(found, after_frame) and (found["colon"] or after_frame):
        printed = _with_message(found, line)
        return printed if found["colon"] else replace(printed, lead_in=False)
    return None


def _is_class(found: re.Match[str], after_frame: bool) -> bool:
    name, module = found["name"], found["module"]
    if _USUAL.search(name):
        return True
    if name.endswith("Warning") and not after_frame:
        return False
    lower = bool(module) and name in ("error", "timeout")  # struct.error, socket.timeout
    return lower or bool(_HUMPED.match(name) and (module or after_frame))


def _with_message(found: re.Match[str], line: Line) -> Printed:
    message = line.text[found.end() : found.end() + 10 * _LONGEST].strip()
    for mark in ("```", "`", "**", '"'):
        if line.text[: found.start("module")].endswith(mark):
            # A message may hold the other marks itself.
            cut = message.partition if mark == "```" else message.rpartition
            message = cut(mark)[0] or message
            break
    if message.endswith("`") and message.count("`") % 2:
        message = message.rstrip("`")
    return Printed(found["name"], message, line, bool(_LEAD_IN.search(message)))


def _mentioned(lines: Sequence[Line]) -> Iterator[Printed]:
    for line in lines:
        found = next((each for each in _WITHIN.finditer(line.text) if _is_class(each, False)), None)
        if found and found["name"] != "FatalError":
            yield _with_message(found, line)


def _logged(lines: Sequence[Line]) -> Iterator[Printed]:
    for line in lines:
        for found in _STATUS.finditer(line.text):
            if re.search(r"\.cc:\d", line.text[max(found.start() - 200, 0) : found.start()]):
                name = "".join(map(str.capitalize, re.split("[ _]", found[1]))) + "Error"
                yield Printed(name, line.text[found.end() : found.end() + 2 * _LONGEST], line)


def _steady(message: str) -> str:
    """The longest part that another machine would print too: no path, no address."""
    pieces = _VARYING.split(_TRAILER.split(message, maxsplit=1)[0])
    longest = max(pieces, key=len).strip()
    return longest if len(longest) <= _LONGEST else longest[:_LONGEST].rsplit(" ", 1)[0]

"""What the top of a report says about the report itself."""

import contextlib
import datetime
import itertools
import re
from collections.abc import Sequence, Set

from bugrepro.issues.lines import Line

_TOP = 15
_TITLE = re.compile(r"(?i)(?:title|subject|标题)[:：]\s*(\S.*)")
_SECTION = re.compile(
    r"(?i)(?:(?:bug|issue|problem) )?(?:description|summary|report|type)$|describe |environment"
    r"|system info|steps to|hi\b|hello\b|dear\b|(?:问题|bug ?)描述|(?:基本|环境)信息"
)
_FIELD = re.compile(r"(?![\w.]{1,80}(?:Error|Exception):)[\w -]{1,30}[:：]")
_DATE = re.compile(
    r"(?i)(?:date|opened|created|reported|filed|posted|日期|·)\W{0,6}(?:on |at )?(20\d\d-\d\d-\d\d)"
)
_ADDRESS = re.compile(
    r"(?i)[-* ]{0,4}(?P<label>(?:url|link|source|issue|report|链接|地址)\*{0,2}[:：]\*{0,2}\s*)?"
    r"<?(?P<url>https?://[^\s<>]+/(?:issues|pull|discussions|questions)/\d+[^\s<>]*)>?$"
)


def find_title(lines: Sequence[Line], taken: Set[int]) -> str | None:
    """`taken` are the numbers of the lines that hold code or a traceback."""
    top = [line for line in _top(lines) if line.number not in taken and not line.fence]
    for line in top:
        if labelled := _TITLE.match(line.text):
            return labelled[1].strip("\"'")
    for line in top[:3]:
        if line.text.startswith("# ") and not _SECTION.match(line.text[2:]):
            return line.text[2:].strip()
    if not top or any(line.text for line in lines if line.number < top[0].number):
        return None
    text = top[0].text.strip()
    below = next((line.text for line in lines if line.number > top[0].number), "")
    plain = not (_FIELD.match(text) or _SECTION.match(text) or text.startswith((*"#*-<|", "http")))
    alone = not below.strip("=") and len(text) <= 150 and not text.endswith((*":：.。,，",))
    return text if plain and alone else None


def find_url(lines: Sequence[Line]) -> str | None:
    """Further down, or within a sentence, an address is usually that of another issue."""
    before = ""
    for place, line in enumerate(_top(lines)):
        found = _ADDRESS.match(line.text)
        if found and (found["label"] or place < 2 and not before.endswith((":", "："))):
            return found["url"].partition("#")[0]
        if line.fence or line.text.startswith("##"):
            break
        before = line.text
    return None


def find_date(lines: Sequence[Line]) -> datetime.date | None:
    """From a byline near its top, or else from the time of a log line."""
    labelled = (_DATE.search(line.text) for line in _top(lines) if not line.fence)
    logged = (re.match(r"\[?(20\d\d-\d\d-\d\d)[ T]\d\d:\d\d", line.text) for line in lines)
    for found in filter(None, itertools.chain(labelled, logged)):
        with contextlib.suppress(ValueError):
            return datetime.date.fromisoformat(found[1])
    return None


def _top(lines: Sequence[Line]) -> list[Line]:
    return [line for line in lines if line.text and len(line.text) < 500][:_TOP]

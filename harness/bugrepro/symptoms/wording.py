"""Whether two error messages say the same. No I/O."""

import re
from collections.abc import Collection
from difflib import SequenceMatcher
from enum import Enum
from os.path import commonprefix

from bugrepro.symptoms.messages import CPP_SIGNATURE, telling_lines

VARIES = "..."
_NUMBER = "#"
_LONGEST = 400
_NEGATIONS = {"not", "no", "non", "never", "without", "cannot", "t"}  # the last is of "can't"
_GRAMMAR = {"a", "an", "the", "this", "is", "are", "was", "be", "can", "could", "must", "should"}
_QUANTITY = re.compile(r"(?<![\w:.#/])(?<!line )-?\d+(?:\.\d+)?(?:e[-+]?\d+)?(?!\.\d|\w)")
# The members of a set, or of a list of names that may have been one, come in any order.
_UNORDERED = re.compile(r"(?<=\{)[^{}]+(?=\})|'\w+'(?:, '\w+')+")
_VARYING = re.compile(
    r"(?<![\w/])(?:[A-Za-z]:\\|\.{0,2}/)[^\s'\"`,;()\[\]]*[^\s'\"`,:;.()\[\]]"  # a path
    r"|\b0x[0-9a-fA-F]+\b"
    r"|[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
    r"|(?<![a-zA-Z\d.])(?=\d*[a-f])(?=[a-f]*\d)(?!\d+e\d+\b)[0-9a-f]{8,}(?![a-zA-Z\d])"
    r"|(?<![a-zA-Z\d])tmp[a-z0-9_]{6,8}\b"
)
_TOKEN = re.compile(
    r"(?P<varies>\.\.\.)"
    r"|(?P<number>(?<![A-Za-z\d])-?\d+(?:\.\d+)*(?:e[-+]?\d+)?)"
    r"|(?P<word>[^\W\d_][^\W_]*)"
)
_QUOTED = re.compile(r"""(?<!\w)(?:'[^'\s]+'|"[^"\s]+"|`[^`\s]+`)""")
# What Python itself says of any mistake of that kind, with no name that would tell which.
_STOCK = re.compile(
    r"(?i)out of range|by zero|NoneType|values to unpack|recursion depth|math domain"
    r"|is not (callable|iterable|subscriptable)|has no len|unhashable|unsupported operand"
    r"|empty (list|sequence)|not in list|changed size during|not supported between"
    r"|^'[^']*'$|^\W*\w*\W*$"
)


class Likeness(Enum):
    SAME = "the same words"
    VARIED = "its message differs in a name, an order or a spelling"
    REWORDED = "its message is worded differently"


def gist(message: str) -> str:
    """The lines that say what went wrong, with "..." for paths, addresses and the like."""
    text = "\n".join(line[:2000] for line in telling_lines(message)[:3])
    text = _VARYING.sub(VARIES, CPP_SIGNATURE.sub(VARIES, text))
    text = re.sub(r"\.\.\.(?: \.\.\.)+", VARIES, text)
    return text if len(text) <= _LONGEST else text[:_LONGEST].rsplit(" ", 1)[0]


def is_stock(text: str) -> bool:
    return bool(_STOCK.search(text)) or not has_words(text)


def has_words(text: str) -> bool:
    return bool(_words(_tokens(text)))


def quantities(text: str, versions: Collection[str] = ()) -> list[str]:
    """The numbers of a message, but for those of lines, versions and generated names."""
    return [number for number in _QUANTITY.findall(text) if number not in versions]


def likeness(known: str, seen: str) -> Likeness | None:
    """Of two gists; None if they say different things. "..." in `known` stands for a few words."""
    if _numbers_disagree(_in_order(known), _in_order(seen)):
        return None
    if _tokens(known) == _tokens(seen):
        return Likeness.SAME
    shared, edits = _edits(_tokens(_in_order(known)), _tokens(_in_order(seen)))
    if not edits:
        return Likeness.VARIED
    names = {word for text in _QUOTED.findall(f"{known} {seen}") for word in _tokens(text)}
    if any(_changes_the_meaning(before, after, names) for before, after in edits):
        return None
    removed, added = ({word for edit in edits for word in edit[side]} for side in (0, 1))
    if (removed & added) - _GRAMMAR:
        return None  # words traded places, as in "int to float" and "float to int"
    replaced = sum(max(len(before), len(after)) for before, after in edits if before and after)
    extra = sum(len(before + after) for before, after in edits if not (before and after))
    is_mostly_shared = shared >= 2 and replaced * 4 < shared and extra <= 4 * shared
    return Likeness.REWORDED if is_mostly_shared else None


def is_quote_of(quote: str, message: str) -> bool:
    """A quote may be cut short, but it is of the same release, so its words are nearly the same."""
    words, whole = (" ".join(text.split()) for text in (quote.rstrip("."), message))
    ending = r"(?!\w)" if len(words) < 20 else ""  # a long one may be cut within a word
    if not words or re.search(rf"(?<!\w){re.escape(words)}{ending}", whole):
        return True
    for line in filter(str.strip, (message, *message.splitlines()[:50])):
        found = likeness(known := gist(words), seen := gist(line))
        if found and (found is not Likeness.REWORDED or are_similar(known, seen, 0.8)):
            return True
    return False


def common_part(known: str, seen: str) -> str:
    """`known`, with "..." for each word that `seen` does not share."""
    if likeness(known, seen) in (Likeness.SAME, Likeness.VARIED):
        return known
    old, new = (re.split(r"(\W+)", text) for text in (known, seen))
    parts = [
        "".join(old[start:end]) if kind == "equal" else VARIES
        for kind, start, end, _, _ in _matcher(old, new).get_opcodes()
    ]
    return re.sub(r"\.{4,}", VARIES, "".join(parts))


def are_similar(one: str, other: str, least: float) -> bool:
    return SequenceMatcher(None, one, other).ratio() >= least


def _numbers_disagree(known: str, seen: str) -> bool:
    """Numbers may differ, unless they are all that is said, or two of them trade places."""
    if not has_words(known + " " + seen) and VARIES not in known:
        return re.findall(r"-?\d+", known) != re.findall(r"-?\d+", seen)
    changes = set(zip(quantities(known), quantities(seen), strict=False))
    return any(old != new and (new, old) in changes for old, new in changes)


def _edits(old: list[str], new: list[str]) -> tuple[int, list[tuple[list[str], list[str]]]]:
    """How many words are shared, and the words before and after each edit of the others."""
    shared, edits = 0, []
    for kind, start, end, new_start, new_end in _matcher(old, new).get_opcodes():
        before, after = _words(old[start:end]), _words(new[new_start:new_end])
        is_in_a_gap = VARIES in old[max(start - 1, 0) : end + 1] and not before and len(after) <= 4
        if kind == "equal" or _is_misspelling("".join(before), "".join(after)):
            shared += len(before)
        elif not is_in_a_gap:
            edits.append((before, after))
    return shared, edits


def _changes_the_meaning(before: list[str], after: list[str], names: set[str]) -> bool:
    if _NEGATIONS.isdisjoint(before) != _NEGATIONS.isdisjoint(after):
        return True
    if before and after and any(word in names or not word.isalpha() for word in before + after):
        return True  # another attribute, argument or dtype
    # Sibling errors differ word for word: large and small, rows and columns. A rewrite seldom does.
    old, new = (set(words) - _GRAMMAR - _NEGATIONS for words in (before, after))
    return len(old) == len(new) > 0


def _is_misspelling(one: str, other: str) -> bool:
    """One letter of a long word is wrong, or two are swapped. Not a prefix, as in "atypical"."""
    start = len(commonprefix([one, other]))
    end = len(commonprefix([one[start:][::-1], other[start:][::-1]]))
    old, new = one[start : len(one) - end], other[start : len(other) - end]
    if old == new or (len(old) == 2 and old == new[::-1] and old.isalpha()):
        return True
    is_one_letter = len(old) <= 1 and len(new) <= 1 and (old + new).isalpha()
    return is_one_letter and start > 0 and min(len(one), len(other)) > 4


def _matcher(old: list[str], new: list[str]) -> "SequenceMatcher[str]":
    return SequenceMatcher(None, old, new, autojunk=False)


def _tokens(text: str) -> list[str]:
    kinds = {"varies": VARIES, "number": _NUMBER}
    return [kinds.get(str(found.lastgroup), found[0].lower()) for found in _TOKEN.finditer(text)]


def _in_order(text: str) -> str:
    return _UNORDERED.sub(lambda found: ", ".join(sorted(found[0].split(", "))), text)


def _words(tokens: list[str]) -> list[str]:
    return [token for token in tokens if token not in (VARIES, _NUMBER)]

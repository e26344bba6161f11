"""What a report is about: the package, its backend, and the machine that it needs."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from bugrepro.issues.cues import Side, clauses, side_of
from bugrepro.issues.vocabulary import Vocabulary

_REPOSITORY = re.compile(r"/([\w.-]+)/(?:issues|pull|discussions)/\d")
_ACCELERATOR = r"(?:GPUs?|CUDA|cuDNN|TPUs?|XPU|NPU|MPS|ROCm|TensorRT)"
_MACHINES = {
    "a GPU or another accelerator": re.compile(rf"(?i)\b{_ACCELERATOR}\b|显卡", re.ASCII),
    "another system than Linux on x86-64": re.compile(
        r"(?i)\b(?:windows|mac ?os|osx|apple silicon|m[1-4] (?:mac|pro|max|chip)\w*|arm64"
        r"|aarch64|s390x)\b"
    ),
}
_ONLY_THERE = re.compile(
    r"(?i)\b(?:only|specific|not on|vs\.?|versus|between|differ\w*|works?|fine)\b|只|仅|不一致"
)
_ASKS_FOR_A_GPU = re.compile(
    r"(?im)^[^#\n]{0,200}(?:\.cuda\(|['\"]/?(?:device:)?(?:cuda|gpu)\b|CUDAPlace)"
)


def repository_of(url: str | None) -> str | None:
    return found[1] if (found := _REPOSITORY.search(url or "")) else None


def rank_packages(
    used: Sequence[str],
    *,
    url: str | None,
    title: str,
    passed: Sequence[str],
    versioned: Sequence[str],
    vocabulary: Vocabulary,
) -> list[str]:
    """The likeliest first. `used` are imported, and `passed` are in the traceback."""
    scores = Counter(dict.fromkeys((*used, *passed, *versioned), 0))
    words = re.findall(r"[A-Za-z][\w-]*", re.sub(r"(?i)\w+ backend|(?:on|with) \w+", "", title))
    repository = repository_of(url)
    signs = [
        (used, 6),
        ([vocabulary.package(repository)] if repository else [], 8),
        (list(map(vocabulary.package, words)), 2),
        (passed[:1], 2),
        (versioned[:1], 2),
        (versioned, 2),
        ([name for name in scores if vocabulary.framework(name)], 2),
        # A framework that runs on others is seldom imported in order to report on those.
        ([name for name in used if (own := vocabulary.framework(name)) and own.backends], 1),
    ]
    for names, weight in signs:
        scores.update({name: weight for name in names if name in scores})
    # The last import is usually the most particular one.
    return sorted(scores, key=lambda name: (-scores[name], -[*used, name].index(name)))


def find_backends(
    variable: str,
    values: Sequence[str],
    title: str,
    prose: Sequence[str],
    rest: str,
    vocabulary: Vocabulary,
) -> tuple[list[str], list[str]]:
    """The values that may show the bug, the likeliest first, and all that the report names."""
    bad, named = [], []

    def within(text: str) -> Iterator[str]:
        words = (vocabulary.package(word) for word in re.findall(r"[A-Za-z]{2,20}", text[:500]))
        return (word for word in words if word in values)

    for text in (title, *prose):
        if text is title or re.search(rf"(?i)backend|{variable}|后端", text):
            for clause in clauses(text[:2000]):
                own = [] if text is title and _is_a_module(clause) else list(within(clause))
                named += own
                bad += own if side_of(clause) is not Side.GOOD else []
    paths = re.findall(rf"backend[/\\](\w+)[/\\]|{variable}=(\w+)", rest)
    shown = [word for pair in paths for word in pair if word in values]
    return list(dict.fromkeys([*shown[:1], *bad])), list(dict.fromkeys([*named, *shown]))


def machine_needed(title: str, prose: Collection[str], code: str) -> str | None:
    """What the bug seems to need. It counts only if the bug then does not show without."""
    if _ASKS_FOR_A_GPU.search(code):
        return next(iter(_MACHINES))
    sentences = [title, *(text for text in prose if _ONLY_THERE.search(text))]
    return next(
        (need for need, words in _MACHINES.items() if any(map(words.search, sentences))), None
    )


def _is_a_module(clause: str) -> bool:
    """As in "ops.numpy.sum", or in "differs from NumPy"."""
    return not re.search(
        r"(?i)backend|\b(?:on|in|with|under|using|for) \w+\W*$|^\W*\[?\w+[\]:]", clause
    )

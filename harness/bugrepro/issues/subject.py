"""What a report is about: the package, and its backend."""

import re
from collections import Counter
from collections.abc import Sequence

from bugrepro.issues.cues import clauses
from bugrepro.issues.vocabulary import Vocabulary

_REPOSITORY = re.compile(r"/([\w.-]+)/(?:issues|pull|discussions)/\d")


def repository_of(url: str | None) -> str | None:
    return found[1] if (found := _REPOSITORY.search(url or "")) else None


def rank_packages(
    used: Sequence[str],
    *,
    home: Sequence[str],
    title: str,
    passed: Sequence[str],
    versioned: Sequence[str],
    vocabulary: Vocabulary,
) -> list[str]:
    """The likeliest first. `passed` are in a traceback, and `home` is the tracker's own."""
    scores = Counter(dict.fromkeys((*used, *home, *passed, *versioned), 0))
    words = re.findall(r"[A-Za-z][\w-]*", re.sub(r"(?i)\w+ backend|(?:on|with) \w+", "", title))
    signs = [
        (used, 6),
        (home, 15),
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


def rank_backends(
    values: Sequence[str], title: str, prose: Sequence[str], text: str, vocabulary: Vocabulary
) -> tuple[list[str], list[str]]:
    """Those that may show the bug, the likeliest first, and all that the report names."""
    in_paths = re.findall(r"backend[/\\](\w+)[/\\]", text)
    bad = [word for word in in_paths if word in values][:1]
    named = list(bad)
    about = [line for line in prose if re.search("(?i)backend|后端", line)]
    for clause in (clause for line in (title, *about) for clause in clauses(line[:2000])):
        # In "ops.numpy.sum" and in "differs from NumPy", it is no backend.
        words = re.findall(r"(?<![\w.])(?<!from )[A-Za-z]{2,20}(?!\w|\.\w)", clause)
        own = [name for name in map(vocabulary.package, words) if name in values]
        named += own
        bad += [] if vocabulary.cues.says_it_works(clause) else own
    return list(dict.fromkeys(bad)), list(dict.fromkeys(named))

"""From the words by which people name a package to its distribution."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from packaging.utils import canonicalize_name

PYTHON = "python"

# Templates ask for these versions too, but no index has them.
_NOT_PACKAGES = re.compile(
    r"(?:anaconda|android|api|bazel|browser|build|centos|chrome|clang|cmake|compiler|conda|cpu"
    r"|cuda|cudatoolkit|cudnn|current|debian|docker|driver|firmware|framework|gcc|git|glibc|gpu"
    r"|ios|java|jetpack|kernel|latest|libc|library|linux|llvm|mac|macos|metadata|miniconda|model"
    r"|msvc|my|nccl|new|node|nvcc|nvidia|old|opset|os|package|platform|release|rocm|runtime|sdk"
    r"|software|system|tensorrt|the|this|ubuntu|version|windows|xcode|your)\d*"
)
_DISTRIBUTIONS = {
    "cpython": PYTHON,
    "py": PYTHON,
    "python2": PYTHON,
    "python3": PYTHON,
}


@dataclass(frozen=True)
class Name:
    distribution: str
    familiar: bool  # known from a profile or used by the report, so not just any word
    remark: str = ""


@dataclass(frozen=True)
class Names:
    known: frozenset[str]
    modules: Mapping[str, str]  # what the report uses, under its aliases too; all canonical
    synonyms: Mapping[str, str]

    def resolve(self, word: str) -> Name | None:
        given = canonicalize_name(word)
        if is_no_package(given):
            return None
        name = self.modules.get(given, given)
        name = self.synonyms.get(name) or _DISTRIBUTIONS.get(name, name)
        if name == PYTHON or name in self.known:
            return Name(name, True)
        if name.partition("-")[0] in self.known:
            return Name(name, True)
        used = given in self.modules
        fitting = [known for known in sorted(self.known) if _shortens(name, known)]
        if fitting and all(other.startswith(fitting[0]) for other in fitting):
            familiar = used or len(name) == 2
            return Name(fitting[0], familiar, f", taking '{word}' for {fitting[0]}")
        return Name(name, used) if len(name) > 2 or used else None


def is_no_package(word: str) -> bool:
    return bool(_NOT_PACKAGES.fullmatch(word.lower()))


def _shortens(word: str, name: str) -> bool:
    """As its beginning, or as two initials."""
    if re.fullmatch("[b-df-hj-np-tv-xz]{2}", word):
        return name[0] == word[0] and word[1] in name.partition("-")[0][4:]
    return len(word) >= 4 and name.startswith(word)

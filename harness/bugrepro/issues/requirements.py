"""What a report's script needs installed."""

from bugrepro.cases.model import name_of
from bugrepro.issues.reading import Reading
from bugrepro.issues.syntax import imports_of
from bugrepro.issues.vocabulary import STANDARD, Vocabulary

MAX_REQUIREMENTS = 25


def requirements_of(
    code: str, reading: Reading, vocabulary: Vocabulary
) -> tuple[list[str], list[str]]:
    """Those beside the package itself, and the modules that seem to be the reporter's own."""
    modules = [name for name in dict.fromkeys(imports_of(code).values()) if name not in STANDARD]
    named = {vocabulary.package(name_of(text)): text for text in reading.installs}
    own = [name for name in modules if name in vocabulary.own_modules and name not in named]
    packages = (vocabulary.package(name) for name in modules if name not in own)
    found = {name: name for name in packages if name[:1].isalnum() and name.isascii()} | named
    return [text for name, text in found.items() if name != reading.package][:MAX_REQUIREMENTS], own

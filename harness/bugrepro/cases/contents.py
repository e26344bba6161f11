"""The files that a script finds around it when it runs."""

import ast
import contextlib
import os
import re
import stat
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from bugrepro.cases.model import Case
from bugrepro.cases.pytest_files import SETTINGS, files_above, settings_for, with_absolute_imports
from bugrepro.support.errors import UsageError
from bugrepro.support.files import check_name, readable_name
from bugrepro.symptoms.source import parse, text_literals

MAX_CASE_BYTES = 100_000_000
MAX_CASE_FILES = 10_000
# They are left out of a case's copy, unless its script names them.
_TOOL_FOLDERS = (
    *("__pycache__", ".git", ".hg", ".svn", ".nox", ".tox", ".hypothesis"),
    *(".mypy_cache", ".pytest_cache", ".ruff_cache", ".ipynb_checkpoints"),
)
_SETTINGS_FILES = (".json", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".txt", ".lst")
_LISTS_ITS_FOLDER = re.compile(rb"\b(listdir|scandir|walk|iterdir)\(")
# A test gets the data that it names in a package's checkout, and not these.
CODE_ENDINGS = (".py", ".pyc", ".so")
_PLACEHOLDER = re.compile(r"%[-#0-9.]*[sdifr]|\{[^{}]*\}")


@dataclass(frozen=True)
class Contents:
    files: dict[str, bytes]
    modes: dict[str, int] = field(default_factory=dict)  # of programs and of empty folders
    texts: tuple[str, ...] = ()  # in its scripts; some may be the full paths of other files
    too_large: tuple[str, ...] = ()  # what a lone script may use, and does not get


def contents_of(case: Case, packages: Collection[str] = ()) -> Contents:
    """A directory as it is, or a lone script with what it uses of its folder.

    `packages` are the installed ones. A lone script beside a checkout of one does not get that.
    """
    has_folder = case.on_disk and case.gets_neighbours
    files, modes, too_large = _read_folder(case, packages) if has_folder else ({}, {}, [])
    for name in files if case.root else ():
        if name.endswith("conftest.py"):
            files[name] = with_absolute_imports(files[name], case.folder / name)
    if case.tests is not None:
        files[SETTINGS] = settings_for(case.folder) if has_folder else b"[pytest]\n"
    files |= case.files
    texts = [t for name in files if name.endswith(".py") for t in text_literals(files[name])]
    return Contents(files, modes | case.modes, tuple(texts), tuple(too_large))


def without_folder(case: Case) -> Case:
    """The case with all its files in memory, so that it can run on another machine."""
    contents = contents_of(case)
    return replace(case, files=contents.files, modes=contents.modes, on_disk=False)


def _read_folder(
    case: Case, packages: Collection[str]
) -> tuple[dict[str, bytes], dict[str, int], list[str]]:
    try:
        paths, too_large = (
            _files_used_by_script(case, packages)
            if case.lone
            else (_files_of_directory_case(case), [])
        )
        for path in paths:
            check_name(path)
            if case.isolated and not case.lone:
                _check_within(case.folder, path)
        names = {path.relative_to(case.folder).as_posix(): path for path in sorted(paths)}
        files = {name: path.read_bytes() for name, path in names.items() if path.is_file()}
        modes = {name: path.stat().st_mode for name, path in names.items()}
    except OSError as error:
        raise UsageError(
            f"{error.filename}: cannot be read ({error.strerror}). Mend it, or move it away."
        ) from None
    special = {name: mode | stat.S_IRUSR for name, mode in modes.items() if mode & stat.S_IXUSR}
    return files, special, too_large


def _check_within(folder: Path, path: Path) -> None:
    """Refuses a link by which a stranger's case would get one of the user's files."""
    if not path.resolve().is_relative_to(folder.resolve()):
        raise UsageError(
            f"{path}: a link leads from there out of an isolated case. Put a copy in its place."
        )


def stamps(texts: Collection[str]) -> tuple[tuple[str, int, int], ...]:
    """The name, size and time of change of each file whose full path is among the texts."""
    found = []
    tops = [text for text in texts if re.fullmatch(r"/[\w.-]+/?", text)]
    joined = [os.path.join(top, text) for top in tops for text in texts if text[:1].isalnum()]
    for text in (*texts, *joined):
        # Not "/tmp" or "/proc/self/status", which change by themselves.
        if re.fullmatch(r"/(?!(proc|sys|dev|run)/)[^/\0*]+/[^\0\n]{1,1000}", text):
            with contextlib.suppress(OSError, ValueError):
                named = Path("/").glob(_PLACEHOLDER.sub("*", text[1:]))
                below = (file for path in named for file in _files_below(path))
                for _, path in zip(range(MAX_CASE_FILES), below, strict=False):
                    status = path.stat()
                    found.append((readable_name(path), status.st_size, status.st_mtime_ns))
    return tuple(sorted(found))


def _files_of_directory_case(case: Case) -> set[Path]:
    unnamed = [name for name in _TOOL_FOLDERS if name.encode() not in case.code]
    locks = case.path / "locks"
    found = _Selection().add(
        path
        for path in _files_below(case.path, unnamed)
        if path != locks and not (path.parent == locks and path.suffix == ".txt")
    )
    if found is None:
        raise _too_large(case.path)
    return found


def _files_below(top: Path, left_out: Collection[str] = _TOOL_FOLDERS) -> Iterator[Path]:
    """The files and empty folders below `top`. Links are followed, unless they make a loop."""
    if top.is_file():
        yield top
    for folder, subfolders, names in os.walk(top, followlinks=True):
        here = Path(folder)
        if not subfolders and not names:
            yield here
        subfolders[:] = [
            name
            for name in subfolders
            if name not in left_out
            and not (here / name / "pyvenv.cfg").exists()
            and not here.resolve().is_relative_to((here / name).resolve())
        ]
        yield from (path for name in names if (path := here / name).is_file())


class _Selection:
    """Files and empty folders, within the limits of a case."""

    def __init__(self) -> None:
        self.paths: set[Path] = set()
        self.size = 0

    def add(self, paths: Iterable[Path]) -> set[Path] | None:
        """Adds all of them and returns the new ones, or adds none if they are too much."""
        new, size = set(), self.size
        for path in paths:
            if path not in self.paths and path not in new:
                new.add(path)
                size += path.stat().st_size
            if size > MAX_CASE_BYTES or len(self.paths) + len(new) > MAX_CASE_FILES:
                return None
        self.paths |= new
        self.size = size
        return new


def _files_used_by_script(case: Case, packages: Collection[str]) -> tuple[set[Path], list[str]]:
    """The files that a lone script names or imports, directly or through other files.

    Also returns the names of those that were left out for their size.
    """
    folder, selection, too_large = case.folder, _Selection(), []
    installed = {name.replace("-", "_") for name in packages}
    script = folder / case.script
    conftests = files_above(script, folder, "conftest.py") if case.root else []
    unread = list(selection.add(filter(Path.exists, [script, *conftests])) or ())
    selection.add(files_above(script, folder, "__init__.py") if case.root else [])
    # A package may read its own settings from the working folder, unknown to the script.
    own = re.compile(r"(?i)\.?(\w+?)(rc|\.(ini|cfg|conf|toml|json|ya?ml))")
    beside = ((path, own.fullmatch(path.name)) for path in folder.iterdir())
    selection.add(p for p, name in beside if name and name[1].lower() in installed and p.is_file())
    while unread:
        texts, modules, lists = _references(current := unread.pop())
        named = []
        for base in dict.fromkeys([folder, current.parent] if case.root else [folder]):
            named += [path for text in texts if (path := _path_named_by(base, text))]
            for module in sorted(modules - installed):
                named += [base / module, base / f"{module}.py", *base.glob(f"{module}.*so")]
        groups = {
            path.relative_to(folder).as_posix(): [path]
            for path in named
            if path.relative_to(folder).parts[0].lower() not in installed
            or (case.root and path.is_file() and path.suffix not in CODE_ENDINGS)
        }
        for pattern in _glob_patterns(texts, lists):
            with contextlib.suppress(ValueError, OSError):
                groups[pattern] = sorted(folder.glob(pattern))
        for name, paths in groups.items():
            new = selection.add(file for path in paths for file in _files_below(path))
            # A folder's name may be in the script by chance, and a pattern may match too much.
            if new is None and (folder / name).is_file():
                raise _too_large(folder / name)
            if new is None:
                too_large.append(name)
            unread += [
                p for p in new or () if p.suffix in (".py", *_SETTINGS_FILES) and p.is_file()
            ]
    return selection.paths, too_large


def _too_large(path: Path) -> UsageError:
    return UsageError(
        f"{path}: makes the case larger than {MAX_CASE_BYTES // 10**6} MB or {MAX_CASE_FILES} "
        "files. Move out what the script does not read, or name large data by its full path."
    )


def _references(path: Path) -> tuple[list[str], set[str], bool]:
    """The texts that may be paths, the modules that are imported, and whether it lists files."""
    if path.stat().st_size > 1_000_000 and path.suffix != ".py":
        return [], set(), False
    source = path.read_bytes()
    if path.suffix.lower() != ".py":
        words = re.findall(r"[\w./-]+\.\w+", source.decode("utf-8", "replace"))
        return list(dict.fromkeys(words))[:1000], set(), False
    texts = [text for text in text_literals(source) if len(text) < 1000]
    # A command such as "sh prepare.sh" names its files among other words.
    texts += [word for text in texts for word in text.split()[:50] if "." in word.strip(".")]
    modules = {text.split(".")[0] for text in texts if re.fullmatch(r"[A-Za-z_][\w.]*", text)}
    modules = {name for name in modules if os.path.exists(path.with_name(f"{name}.py"))}
    if tree := parse(source):
        for node in ast.walk(tree):
            if isinstance(node, ast.Import | ast.ImportFrom):
                dotted = [getattr(node, "module", None) or alias.name for alias in node.names]
                modules |= {name.split(".")[0] for name in dotted if name != "*"}
    else:
        modules |= set(re.findall(r"\b(?:import|from)\s+(\w+)", source.decode("utf-8", "replace")))
    return texts, modules, bool(_LISTS_ITS_FOLDER.search(source))


def _path_named_by(folder: Path, text: str) -> Path | None:
    """The existing path that the text names within the folder.

    A leading "/" is dropped, since the script may append the text to its own folder's name.
    """
    name = os.path.normpath(text.removeprefix("*").lstrip("/") or ".")
    if name == "." or name.startswith("..") or "\0" in name:
        return None
    return folder / name if os.path.exists(folder / name) else None


def _glob_patterns(texts: list[str], lists: bool) -> Iterator[str]:
    """Patterns for the files whose names the script puts together, as in f"data_{n}.csv"."""
    for text in texts:
        pattern = _PLACEHOLDER.sub("*", text).removeprefix("./")
        if re.fullmatch(r"[\w-]*\.[A-Za-z]\w{0,9}", pattern) and pattern[0] in "._-":
            yield f"*{pattern}"  # the end of a name that is put together
        elif (
            "*" in pattern and re.search(r"\w\w", pattern) and not re.search(r"\s|\.\.|^/", pattern)
        ):
            yield pattern
        elif lists and text in (".", "./"):
            yield "*"

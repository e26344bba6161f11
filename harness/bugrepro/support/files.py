"""Reading users' text files, and writing files that are never seen half-made."""

import contextlib
import functools
import hashlib
import os
import shutil
import uuid
from collections.abc import Mapping
from pathlib import Path

import msgspec

from bugrepro.support.errors import UsageError

MAX_TEXT_BYTES = 5_000_000


def check_size(path: Path) -> None:
    if os.path.isfile(path) and path.stat().st_size > MAX_TEXT_BYTES:
        raise UsageError(f"{path}: larger than {MAX_TEXT_BYTES // 10**6} MB. Shorten it.")


def readable_name(name: str | Path) -> str:
    """The name, with each byte that is not UTF-8 written like \\xff."""
    return str(name).encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace")


def check_name(path: Path) -> None:
    """Refuses a path that is not UTF-8: names go into JSON, TOML and reports, which hold text."""
    if readable_name(path) != str(path):
        check_name(path.parent)
        raise UsageError(f"{readable_name(path)}: its name is not UTF-8. Rename it.")


def check_whole_name(path: Path) -> None:
    """As check_name, and also for the absolute path with its links resolved."""
    check_name(path)
    with contextlib.suppress(OSError):  # the working folder may be gone
        check_name(Path(os.path.realpath(path)))


def read_text(path: Path) -> str:
    check_size(path)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise UsageError(f"{path}: not UTF-8 (byte {error.start}). Save it as UTF-8.") from None
    except OSError as error:
        raise UsageError(f"{path}: cannot be read ({error.strerror}). Check the path.") from None


def write_atomically(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        draft.write_bytes(data)
        with contextlib.suppress(FileNotFoundError):
            shutil.copymode(path, draft)
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def digest(*values: object) -> str:
    """A short key for any plain data or dataclasses."""
    return hashlib.sha256(msgspec.json.encode(values, order="deterministic")).hexdigest()[:20]


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@functools.cache
def bundled(name: str) -> Path:
    """The folder `cases` or `envs`: beside the package in a checkout, and inside it in a wheel."""
    package = Path(__file__).parent.parent
    checkout = package.parent.parent
    in_checkout = package.parent.name == "harness" and (checkout / "pyproject.toml").exists()
    return checkout / name if in_checkout else package / "bundled" / name


def save(path: Path, data: bytes) -> None:
    """Writes a file that the user asked for. A failure is a UsageError."""
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(data)  # a pipe or a device must not be replaced
        else:
            write_atomically(path.resolve(), data)
    except OSError as error:
        raise UsageError(
            f"{path}: cannot be written ({error.strerror}). Choose another place."
        ) from None


def save_text(path: Path, text: str) -> None:
    """Replaces a user's text file, and keeps the ends that its lines have."""
    is_of_windows = path.is_file() and b"\r\n" in path.read_bytes()
    save(path, text.replace("\n", "\r\n" if is_of_windows else "\n").encode())


def write_tree(
    folder: Path, files: Mapping[str, bytes], modes: Mapping[str, int] | None = None
) -> None:
    """Writes files into a folder. A name that has a mode and no content is an empty folder."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    for name, mode in (modes or {}).items():
        if name not in files:
            (folder / name).mkdir(parents=True, exist_ok=True)
        (folder / name).chmod(mode & 0o777)


def check_vacant(folder: Path) -> None:
    if os.path.lexists(folder) and not (folder.is_dir() and not any(folder.iterdir())):
        raise UsageError(f"{folder}: already exists, and is never overwritten. Name a new folder.")


def create_folder(
    folder: Path, files: Mapping[str, bytes], modes: Mapping[str, int] | None = None
) -> None:
    """Makes a new folder of files. If that fails or is interrupted, none of it is left."""
    check_vacant(folder)
    whole = folder.absolute()
    made = [path for path in (whole, *whole.parents) if not os.path.lexists(path)][-1:]
    try:
        write_tree(folder, files, modes)
    except BaseException as error:
        for path in made or list(folder.iterdir()):
            with contextlib.suppress(OSError):
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        if not isinstance(error, OSError):
            raise
        raise UsageError(f"{folder}: cannot be made ({error.strerror}). Choose another.") from None

"""The packages of an environment, from the file in which some tool has listed them."""

import json
import tomllib
from pathlib import Path

from bugrepro.support.errors import UsageError
from bugrepro.support.files import MAX_TEXT_BYTES, check_name
from bugrepro.support.package_lists.lines import read_lines
from bugrepro.support.package_lists.lock_files import read_lock_file
from bugrepro.support.package_lists.model import PackageList

__all__ = ["PackageList", "read_lines", "read_package_list"]

_FORMATS = "Give what pip freeze, pip list or conda list prints, or a lock file."


def read_package_list(path: Path) -> PackageList:
    check_name(path)
    try:
        with path.open("rb") as file:  # only once, since it may be a pipe
            data = file.read(MAX_TEXT_BYTES + 1)
        if len(data) > MAX_TEXT_BYTES:
            raise ValueError(f"larger than {MAX_TEXT_BYTES // 10**6} MB.")
        text = data.decode(json.detect_encoding(data))  # PowerShell's > writes UTF-16
        if "[[package" in text:
            found = read_lock_file(str(path), tomllib.loads(text))
        else:
            found = read_lines(str(path), text.splitlines())
        if not (found.requirements or found.left_out):
            raise ValueError("it lists no package.")
    except OSError as error:
        raise UsageError(f"{path}: cannot be read ({error.strerror}). Check the path.") from None
    except UnicodeDecodeError as error:
        raise UsageError(f"{path}: not UTF-8 (byte {error.start}). Save it as UTF-8.") from None
    except ValueError as error:
        raise UsageError(f"{path}: {str(error).rstrip('.')}. {_FORMATS}") from None
    return found

"""Finds misnamed files in a case, such as Fixed.py, which would otherwise be ignored."""

import difflib
from pathlib import Path

from bugrepro.cases.model import INPUTS, REMEDY
from bugrepro.support.errors import UsageError
from bugrepro.support.files import check_name

_NAMES = ("case.toml", "repro.py", REMEDY, INPUTS, "locks")


def is_case_folder(folder: Path) -> bool:
    """Also one whose case.toml is lost or misnamed: that must be an error, not one case fewer."""
    names = (path.name.lower() for path in folder.iterdir())
    return any(name == "repro.py" or name.startswith("case.toml") for name in names)


def check_names(folder: Path) -> list[str]:
    """Refuses a name that is surely a slip, and returns a note on each that may be one."""
    for path in (*folder.iterdir(), *folder.glob("locks/*")):
        check_name(path)
    present = sorted(path.name for path in folder.iterdir())
    missing = [name for name in _NAMES if name not in present]
    notes = []
    for name in sorted(set(present) - set(_NAMES)):
        for meant in missing:
            if name.lower().strip() in (meant, f"{meant}.txt", f"{meant}.py", f"{meant}.toml"):
                raise UsageError(
                    f"{folder / name}: is read only under the name {meant}. Rename it."
                )
        stem, suffix = Path(name.lower()).stem, Path(name.lower()).suffix
        stems = [Path(meant).stem for meant in missing if Path(meant).suffix == suffix]
        close = difflib.get_close_matches(stem, stems, n=1, cutoff=0.7)
        script = folder / "repro.py"
        if close and not (script.is_file() and stem.encode() in script.read_bytes().split()):
            notes.append(f"{folder / name} has no effect; did you mean {close[0]}{suffix}?")
    return notes

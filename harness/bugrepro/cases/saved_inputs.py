"""The inputs that were found for a plain script. A case keeps each as a script that runs."""

from bugrepro.cases.model import Case

SMALLEST, NEAREST = "inputs/smallest.py", "inputs/nearest.py"


def saved_inputs(case: Case) -> list[bytes]:
    paths = [case.path / name for name in (SMALLEST, NEAREST) if case.on_disk and not case.lone]
    return [path.read_bytes() for path in paths if path.is_file() and not path.is_symlink()]

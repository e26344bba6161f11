"""Shows what a script does on each range of releases."""

from bugrepro.workflows.compare.workflow import compare

__all__ = ["compare"]

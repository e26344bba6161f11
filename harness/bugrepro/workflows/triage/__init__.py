"""From a report as its author wrote it to the answer that a maintainer would give."""

from bugrepro.workflows.triage.workflow import triage

__all__ = ["triage"]

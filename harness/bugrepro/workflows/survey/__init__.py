"""Runs a case along an axis: what `matrix`, `bisect`, `compare` and `triage` share."""

from bugrepro.workflows.survey.survey import Survey

__all__ = ["Survey"]

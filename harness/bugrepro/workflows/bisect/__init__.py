"""Finds where a bug began and ended: by release, by date and by commit."""

from bugrepro.workflows.bisect.workflow import bisect

__all__ = ["bisect"]

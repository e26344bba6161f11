"""Finds where a bug began and ended: by release, by date and by commit."""

from bugrepro.workflows.bisect.releases import bisect

__all__ = ["bisect"]

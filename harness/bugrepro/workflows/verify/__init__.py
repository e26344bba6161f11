"""Checks a candidate fix."""

from bugrepro.workflows.verify.checks import verify

__all__ = ["verify"]

"""Checks a candidate fix."""

from bugrepro.workflows.verify.workflow import verify

__all__ = ["verify"]

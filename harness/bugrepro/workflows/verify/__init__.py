"""Checks a candidate fix."""

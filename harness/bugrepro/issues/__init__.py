"""Reads the text of a bug report, and drafts a case from it."""

"""Searching a package's history. Nothing here does I/O."""

"""Finds where a bug began and ended: by release, by date and by commit."""

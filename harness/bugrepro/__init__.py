"""Reproduce, bisect and verify reported bugs. Only `strategies` and `pytest_plugin` are public."""

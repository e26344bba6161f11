"""The `repro` command: arguments, signals, progress, printing and exit codes."""

from bugrepro.cli.command import main

__all__ = ["main"]

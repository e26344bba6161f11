"""Errors, files, settings, child processes and threads. Everything else rests on these."""

"""Decides what to install, then installs and caches it."""

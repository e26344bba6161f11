"""Reads and builds candidate fixes: wheels, checkouts, patches and commits."""

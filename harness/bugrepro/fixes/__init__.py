"""Candidate fixes: wheels, checkouts, patches and commits."""

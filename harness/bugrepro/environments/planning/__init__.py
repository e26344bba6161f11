"""Decides what to install: the index, profiles, locks and the planner."""

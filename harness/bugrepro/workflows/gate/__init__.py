"""Runs cases on the user's own code, and holds it against what they know of the newest release."""

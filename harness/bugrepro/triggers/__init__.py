"""Turns a plain script's literals into inputs, and finds the rule that separates them. No I/O."""

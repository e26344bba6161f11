"""A search between two environments: which change broke the script, and what mends it."""

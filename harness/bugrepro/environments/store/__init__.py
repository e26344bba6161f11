"""Resolves, builds, lends and evicts environments, on the machine that holds them."""

"""Reads a saved issue. No I/O, and every regex is bounded or anchored, so time stays linear."""

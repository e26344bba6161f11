"""What happened in a run, and whether it is the bug. Nothing here does I/O."""

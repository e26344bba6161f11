"""The cache of interpreters and environments. It runs on the machine that holds them."""

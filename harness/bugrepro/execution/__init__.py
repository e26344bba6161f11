"""Runs trials: here, in Docker or on Dask."""

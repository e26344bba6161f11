"""From a script and a lock to an outcome, and from outcomes to a verdict."""

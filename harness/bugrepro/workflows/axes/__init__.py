"""The axes along which a case can be run. Each is a subclass of Axis."""

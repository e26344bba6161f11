"""Pure algorithms: where to look next in a bisection, and what is to blame."""

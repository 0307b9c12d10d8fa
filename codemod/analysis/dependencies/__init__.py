"""The dependency graph, and where values go along it."""

"""Matches the old code with the new code, by reading both and without running the engine."""

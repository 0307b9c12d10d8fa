"""Reads one side from a git commit, and exports only the files that its modules need."""

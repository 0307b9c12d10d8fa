"""Diffs, and saving: all files or none."""

"""Migrates many repositories, each in its own clone."""

"""Finds migrations in git history, and checks each against the commit before it."""

"""Stacks: finding them, choosing their engine and reaching their state."""

"""Modules that belong to others: fetches them, finds a release without the provider, and copies them."""

"""Proves a migration with the real engine and the real template provider."""

"""Compares what the two sides rendered, and gives each block its verdict."""

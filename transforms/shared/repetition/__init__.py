"""Blocks with `count` or `for_each`, and the code that picks their instances."""

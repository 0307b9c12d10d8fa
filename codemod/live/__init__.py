"""Commands that work on a real stack: `rehearse`, `state` and `verify --plan`."""

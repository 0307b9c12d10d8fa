"""The places that show which stacks a root module has."""

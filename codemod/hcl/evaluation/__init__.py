"""Evaluates expressions as far as their values are known: for validation, for Terragrunt and for arithmetic."""

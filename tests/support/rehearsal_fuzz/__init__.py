"""Judges the verdicts of `codemod rehearse` against what Terraform really does with the old and the new code."""

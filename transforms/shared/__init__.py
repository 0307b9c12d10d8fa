"""What the rules share: vars, paths, references, instances and dialects."""

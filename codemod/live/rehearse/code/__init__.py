"""What a rehearsal learns from the code alone: what refers to what, and what the migration edited."""

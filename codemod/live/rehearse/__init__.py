"""`codemod rehearse`: plans the migrated code against a copy of state."""

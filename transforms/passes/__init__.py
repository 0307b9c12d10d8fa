"""The edits that depend on all migrated blocks."""

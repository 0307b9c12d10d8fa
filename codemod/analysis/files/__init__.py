"""The files that code reads, writes or mentions."""

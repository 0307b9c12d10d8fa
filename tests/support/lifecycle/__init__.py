"""A fuzzer that takes generated stacks through their life, with the old code and the migrated code side by side."""

"""The differential fuzzer: templates, vars and meta-arguments."""

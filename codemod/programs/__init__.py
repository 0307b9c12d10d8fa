"""The other programs that codemod runs."""

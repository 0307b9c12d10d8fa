"""`codemod status`: why `init` still needs the provider, and what to type next."""

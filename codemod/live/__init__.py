"""`codemod state`: takes the provider's addresses out of a live stack's state."""

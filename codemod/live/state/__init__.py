"""`codemod state`: takes the provider's addresses out of state."""

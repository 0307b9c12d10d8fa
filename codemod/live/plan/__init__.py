"""`codemod verify --plan`: checks a saved plan."""

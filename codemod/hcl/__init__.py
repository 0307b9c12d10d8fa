"""HCL syntax: parsing, templates and layout. Nothing outside this package knows tree-sitter."""

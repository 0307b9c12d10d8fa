"""What is known of an expression: its value, its type and whether it is sensitive."""

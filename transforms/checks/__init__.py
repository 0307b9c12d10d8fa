"""One reason to leave a block a file, with its code and explanation."""

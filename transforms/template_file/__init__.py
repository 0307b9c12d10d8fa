"""template_file becomes a local: from a file, inline, or only known at run time."""

"""template_dir becomes local_file with for_each."""

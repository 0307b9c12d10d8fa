"""One file for each subcommand. Heavy imports wait until the command runs."""

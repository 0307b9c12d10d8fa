"""Private copies of a checkout: what goes into one, and how Terragrunt is run there."""

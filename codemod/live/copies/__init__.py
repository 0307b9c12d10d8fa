"""Private copies of a checkout: what goes into one, and how Terragrunt and a plan are run there."""

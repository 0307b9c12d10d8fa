"""The Terraform and provider versions that a module may run with."""

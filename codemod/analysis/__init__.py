"""What the code means to Terraform: modules, callers, versions and static values."""

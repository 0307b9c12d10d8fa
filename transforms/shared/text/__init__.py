"""The text of a template: reading it as the provider did, and writing it for Terraform."""

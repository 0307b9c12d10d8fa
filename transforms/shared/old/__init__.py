"""Where the provider, or Terraform 0.11, computed another result than today's Terraform does."""

"""Moves Terraform code off the archived hashicorp/template provider."""

__version__ = "0.4.0"

"""Terragrunt's files, read without its binary. Only a repository that has them imports this."""

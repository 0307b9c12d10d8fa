"""The branch and the pull request of each repository."""

"""The services that hold pull requests, behind the one interface in `forge`."""

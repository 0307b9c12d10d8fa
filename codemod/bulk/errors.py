"""The two ways in which a run goes wrong."""


class CannotStart(Exception):
    """No repository can be worked on."""


class RepositoryFailure(Exception):
    """One repository cannot go on. The others do."""

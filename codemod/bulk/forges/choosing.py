"""Chooses the forge of one repository, from its address."""

from __future__ import annotations

import shutil

from codemod.bulk.errors import RepositoryFailure
from codemod.bulk.forges.address import Address
from codemod.bulk.forges.command import Command
from codemod.bulk.forges.forge import HOW_TO_NAME_ONE, Forge
from codemod.bulk.forges.gitea import found_on_gitea, on_gitea
from codemod.bulk.forges.github import GitHub, on_github
from codemod.bulk.forges.gitlab import on_gitlab
from codemod.bulk.git import Git


def forge_of(url: str, clone: str, command: str = "") -> Forge:
    """`command` serves where no other forge is known, or where its program is not installed."""
    try:
        known = _known_forge(url, clone)
    except RepositoryFailure:
        if not command:
            raise
        known = None
    if known or command:
        return known or Command(command, clone)
    address = Address.of(Git(".", url).rewritten_url())
    if address.scheme:
        raise RepositoryFailure(f"cannot tell which forge {address.host} is; {HOW_TO_NAME_ONE}")
    if not shutil.which("gh"):
        raise RepositoryFailure(f"cannot find gh on PATH; for another forge than GitHub, {HOW_TO_NAME_ONE}")
    return GitHub(clone)  # an ssh host may be an alias. gh refuses a host that it is not logged in to


def _known_forge(url: str, clone: str) -> Forge | None:
    if forge := _named_forge(url, clone):
        return forge
    rewritten = Git(".", url).rewritten_url()
    return _named_forge(rewritten, clone) or found_on_gitea(Address.of(rewritten), rewritten)


def _named_forge(url: str, clone: str) -> Forge | None:
    address = Address.of(url)
    return (on_gitea(address, url) or on_github(address, clone) or on_gitlab(address)) if address.host else None

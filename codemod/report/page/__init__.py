"""The review page: one HTML file that needs no server and loads nothing."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Iterable
from functools import lru_cache
from importlib.resources import files

import jinja2
from markupsafe import Markup

from codemod import __version__
from codemod.project.redact import without_credentials
from codemod.report.page import progress, waves
from codemod.report.page.highlight import highlighted
from codemod.report.page.repository import RepositoryView, repeated_changes, repositories
from codemod.report.risks import COLUMNS, Risks, Row
from codemod.report.summary import plural
from codemod.report.terminal import printable


def render(rows: Iterable[Row], *, is_fleet: bool = True) -> str:
    """Without `is_fleet`, the page is that of one repository: it starts open, and has no waves or filters."""
    listed = repositories(rows)
    style, script = _resource("page.css"), _resource("page.js")
    return _template().render(
        version=__version__,
        is_fleet=is_fleet,
        policy=f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; img-src data:; "
        "base-uri 'none'; form-action 'none'",
        style=Markup(style),
        script=Markup(script),
        columns=[column for column in _columns(listed) if is_fleet or column[0] != "waiting"],
        repositories=listed,
        repeated=repeated_changes(listed),
        standings=progress.of_repositories([repository.row for repository in listed]),
        blocks=progress.of_blocks([repository.row for repository in listed]),
        picture=waves.picture(listed),
        by_name={repository.row.name: repository for repository in listed},
    )


def _columns(listed: list[RepositoryView]) -> list[tuple[str, str, str, int]]:
    """Each with the number of repositories that have any. "Different" is rare, so it is shown only then."""
    counts = {name: sum(bool(getattr(r.row.risks, name)) for r in listed) for name in Risks._fields}
    return [(name, *COLUMNS[name], count) for name, count in counts.items() if count or name != "different"]


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_resource),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(plain=_plain, plural=plural, highlighted=highlighted)
    environment.tests.update(web_address=_is_web_address)
    return environment.get_template("page.html")


def _resource(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")


def _hash(inline: str) -> str:
    """How a content security policy names the one script or style that may run."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(inline.encode()).digest()).decode()}'"


@lru_cache(maxsize=4096)
def _plain(text: str) -> str:
    """A page gets passed around, so it holds no credentials, and no character that hides or reorders others."""
    return printable(without_credentials(text))


def _is_web_address(text: str) -> bool:
    return text.startswith(("https://", "http://"))

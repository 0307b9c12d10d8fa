"""The review page: one HTML file that needs no server and loads nothing."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files

import jinja2
from jinja2.runtime import Context
from markupsafe import Markup

from codemod import __version__
from codemod.project.redact import CodeMask
from codemod.report.page import progress, waves
from codemod.report.page.highlight import highlighted
from codemod.report.page.repository import repeated_changes, repositories
from codemod.report.risks import COLUMNS, Risks, Row
from codemod.report.statuses import STATUSES
from codemod.report.summary import plural
from codemod.report.terminal import printable


def render(
    rows: Iterable[Row], *, next_steps: Sequence[str] = (), urls: Iterable[str] = (), is_fleet: bool = True
) -> str:
    """The credentials of `urls` are hidden wherever they stand.

    Without `is_fleet`, the page is that of one repository: it starts open, and has no waves or filters.
    """
    listed = repositories(rows)
    ranked = [repository.row for repository in listed]
    style, script = _resource("page.css"), _resource("page.js")
    return _template().render(
        version=__version__,
        is_fleet=is_fleet,
        policy=f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; img-src data:; "
        "base-uri 'none'; form-action 'none'",
        style=Markup(style),
        script=Markup(script),
        mask=cache(CodeMask(urls)),  # a fleet repeats most of its lines
        next_steps=next_steps,
        columns=_columns(ranked),
        statuses={row.label: STATUSES.get(row.status, "") for row in ranked},
        repositories=listed,
        repeated=repeated_changes(listed),
        by_status=progress.of_repositories(ranked),
        blocks=progress.of_blocks(ranked),
        picture=waves.picture(listed),
        by_name={repository.row.name: repository for repository in listed},
    )


def _columns(rows: Sequence[Row]) -> list[tuple[str, str, str, int]]:
    """The columns that count anything, each with the number of repositories in which it does."""
    counts = {name: sum(bool(getattr(row.risks, name)) for row in rows) for name in Risks._fields}
    return [(name, *COLUMNS[name], count) for name, count in counts.items() if count]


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


@jinja2.pass_context
def _plain(context: Context, text: str) -> str:
    """A page gets passed around, so it holds no credentials, and no character that hides or reorders others."""
    return printable(context["mask"](text))


def _is_web_address(text: str) -> bool:
    return text.startswith(("https://", "http://"))

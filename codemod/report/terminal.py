"""Writes for a person: colour, wrapping and progress on a terminal, plain lines anywhere else."""

from __future__ import annotations

import os
import re
import sys
import time
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

import click

Item = TypeVar("Item")
_WIDEST = 120
_BAR_WIDTH = 24
_STARTED = time.monotonic()
_SECONDS_BEFORE_PROGRESS = 0.5
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def printable(text: str) -> str:
    """Names and code come from files, and must not move the cursor or start a line of their own."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c == "\t" else c.encode("unicode_escape").decode() for c in text)


def inert(text: str) -> str:
    """A GitHub runner obeys a line of a log that starts with `::`, after any blanks, or that holds `##[`."""
    if "::" in text:
        text = re.sub(r"(?m)^([^\S\n]*+)::", r"\1\\x3a:", text)
    return text.replace("##[", r"##\x5b")


class Screen:
    """Standard output, or with `err` standard error."""

    def __init__(self, *, err: bool = False) -> None:
        self.err = err
        stream = sys.stderr if err else sys.stdout
        self.is_terminal = stream is not None and stream.isatty()
        self.has_colour = self.is_terminal and os.environ.get("TERM") != "dumb" and not os.environ.get("NO_COLOR")
        self.width = min(os.get_terminal_size(stream.fileno()).columns or 80, _WIDEST) if self.is_terminal else 0

    def style(self, text: str, **look: Any) -> str:
        return click.style(printable(text), **look) if self.has_colour and look and text else printable(text)

    def prose(self, text: str, indent: str = "", label: str = "") -> str:
        """Wrapped to a terminal's width under its label, with `commands` kept whole."""
        text = printable(text)
        if not self.width or len(indent + label + text) <= self.width:
            return indent + label + text
        import textwrap

        return textwrap.fill(
            re.sub("`[^`]*`", lambda command: command[0].replace(" ", "\0"), text),
            self.width,
            initial_indent=indent + label,
            subsequent_indent=indent + " " * len(label),
            break_long_words=False,
            break_on_hyphens=False,
        ).replace("\0", " ")

    def heading(self, text: str, indent: str = "") -> str:
        """Bold, and wrapped as prose is."""
        return "\n".join(indent + self.style(line.lstrip(), bold=True) for line in self.prose(text, indent).split("\n"))

    def write(self, text: str, *, end: str = "\n") -> None:
        click.echo(inert(text) + end, err=self.err, nl=False, color=self.has_colour)

    def write_json(self, value: object) -> None:
        import json

        self.write(json.dumps(value, indent=2).replace("##[", r"##\u005b"))

    def write_commands(self, commands: Iterable[str]) -> None:
        """Lines that a runner is meant to obey."""
        click.echo("".join(f"{command}\n" for command in commands), err=self.err, nl=False)

    def write_sections(self, sections: Iterable[Iterable[str]], *, end: str = "\n") -> None:
        """Each section is some lines. Empty ones are left out."""
        if text := "\n\n".join(filter(None, map("\n".join, sections))):
            self.write(text, end=end)

    def write_diff(self, diff: bytes) -> None:
        """One file's diff: the exact bytes, unless a person is looking."""
        if not self.is_terminal:
            click.echo(diff, err=self.err, nl=False)
            return
        lines, in_header = [], True
        for line in diff.decode("utf-8", "surrogateescape").split("\n")[:-1]:
            in_header = in_header and not line.startswith("@@")
            look = {"bold": True} if in_header else {"fg": _DIFF_COLOURS[line[0]]} if line[:1] in _DIFF_COLOURS else {}
            lines.append(self.style(line.removesuffix("\r"), **look))
        self.write("\n".join(lines))


class Progress:
    """A bar on standard error. It appears once a run proves long, and is wiped at the end."""

    def __init__(self, label: str, length: int, *, at_once: bool = False, hidden: bool = False) -> None:
        self._label, self._length, self._done = label, length, 0
        self._due = _STARTED + (0 if at_once else _SECONDS_BEFORE_PROGRESS)
        self._hidden = hidden or not Screen(err=True).is_terminal
        self._bar: Any = None

    def __enter__(self) -> Progress:
        self.advance(0)
        return self

    def over(self, items: Iterable[Item]) -> Iterator[Item]:
        for item in items:
            yield item
            self.advance(1)

    def advance(self, steps: int) -> None:
        self._done += steps
        if self._bar is not None:
            self._bar.update(steps)
        elif not self._hidden and self._done < self._length and time.monotonic() >= self._due:
            # Without colour, click leaves the cursor visible: a killed run could not give it back.
            self._bar = click.progressbar(
                length=self._length, label=self._label, file=sys.stderr, show_eta=False, width=_BAR_WIDTH, color=False
            ).__enter__()
            self._bar.update(self._done)

    def __exit__(self, *problem: object) -> None:
        if self._bar is not None:
            drawn = len(f"{self._label}  []  100%^C") + _BAR_WIDTH
            click.echo(f"\r{' ' * drawn}\r", err=True, nl=False)

"""GitHub workflows: the release that setup-terraform or setup-opentofu installs, and the folders that it runs in."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice, product
from typing import Any

from codemod.project.pins.selection import Selection
from codemod.project.pins.version_files import in_named_file
from codemod.project.yaml_text import Scalar, listed, load, mapping, scalar

_ACTIONS = {"hashicorp/setup-terraform": "terraform_version", "opentofu/setup-opentofu": "tofu_version"}
_ENGINES = {"terraform_version": "Terraform", "tofu_version": "OpenTofu"}
_EXPRESSION = re.compile(r"(\$\{\{([^{}]*+)\}\})")
_COMMAND = re.compile(r"(?<![\w./-])(?:terraform|tofu|terragrunt)[ \t]+(?:-chdir=(\S+)[ \t]+)?(-*[a-z][\w-]*)")
_WITHOUT_VERSION_CHECK = ("fmt", "version", "-version", "--version", "-v")
_CHANGES_FOLDER = re.compile(r"(?<![\w./-])(?:cd|pushd|--(?:terragrunt-)?working-dir)[ \t=]+(\S+)")
_MOST_VALUES = 256  # as many jobs as a matrix may have
_DEEPEST_EXPRESSION = 3
_MOST_CHARACTERS = 200_000


def selections(path: str, text: str) -> Iterator[Selection]:
    workflow = load(text)
    for settings in map(mapping, mapping(workflow, "jobs").values()):
        yield from _Job(path, workflow, settings).selections()


class _Job:
    def __init__(self, path: str, workflow: dict[str, Any], settings: dict[str, Any]) -> None:
        self.path, self.workflow, self.settings = path, workflow, settings
        self.top = os.path.dirname(os.path.dirname(os.path.dirname(path)))
        self._characters = 0
        self.steps = list(map(mapping, listed(settings.get("steps"))))

    def selections(self) -> Iterator[Selection]:
        for index, step in enumerate(self.steps):
            key = _ACTIONS.get(scalar(step.get("uses")).partition("@")[0].lower())
            if key and (folders := tuple(dict.fromkeys(self._folders(self.steps[index + 1 :])))):
                yield from (found._replace(folders=folders) for found in self._installed(step, key))
        for key in _ENGINES:  # what a job passes to a reusable workflow
            if key in mapping(self.settings, "with"):
                yield from self._installed(self.settings, key)

    def _installed(self, step: dict[str, Any], key: str) -> Iterator[Selection]:
        engine, inputs = _ENGINES[key], mapping(step, "with")
        version, file = scalar(inputs.get(key)), scalar(inputs.get(f"{key}_file"))
        for text, line in self._values(file or version, step):
            if "${{" in text:
                yield Selection(self.path, line, text, engine, problem=f"{text} is only known at run time")
            elif file:
                yield from in_named_file(os.path.normpath(os.path.join(self.top, text)), engine)
            else:
                yield Selection(self.path, line, text, engine, _constraints(text))

    def _values(self, written: Scalar, step: dict[str, Any]) -> list[tuple[str, int]]:
        """Each text that a setting may have, and the line that gives it. An unknown expression stays as it is."""
        return self._expanded(written, [mapping(holder, "env") for holder in (step, self.settings, self.workflow)], 0)

    def _expanded(self, written: Scalar, scopes: list[dict[str, Any]], depth: int) -> list[tuple[str, int]]:
        """`scopes` are the `env` settings that the text can see, the innermost first."""
        self._spend(len(written))
        if written.is_float and re.fullmatch(r"\d+\.\d+", written):
            return [(written.rstrip("0").rstrip("."), written.line)]  # a number to GitHub: 1.10 is 1.1
        values = [(str(written), written.line)]
        expressions = dict(_EXPRESSION.findall(written)) if depth < _DEEPEST_EXPRESSION else {}
        for whole, expression in expressions.items():
            sources, outer = self._lookup(expression.strip(), scopes)
            texts = filter(None, map(scalar, sources))
            if inner := [value for text in texts for value in self._expanded(text, outer, depth + 1)]:
                pairs = list(islice(product(values, dict.fromkeys(inner)), _MOST_VALUES))
                self._spend(sum(len(text) + text.count(whole) * len(part) for (text, _), (part, _) in pairs))
                values = list(dict.fromkeys((text.replace(whole, part), line) for (text, _), (part, line) in pairs))
        return values

    def _spend(self, characters: int) -> None:
        self._characters += characters + 1
        if self._characters > _MOST_CHARACTERS:
            raise ValueError(f"a job's expressions give more than the limit of {_MOST_CHARACTERS:,} characters")

    def _lookup(self, expression: str, scopes: list[dict[str, Any]]) -> tuple[list[object], list[dict[str, Any]]]:
        """The values, and the scopes that those can see. An `env` entry sees only the ones further out."""
        context, _, name = expression.removeprefix("github.event.").partition(".")
        for index, scope in enumerate(scopes if context == "env" else ()):
            if name in scope:
                return [scope[name]], scopes[index + 1 :]
        return self._outside_env(context, name), []

    def _outside_env(self, context: str, name: str) -> list[object]:
        if context == "matrix":
            matrix = mapping(self.settings, "strategy", "matrix")
            return listed(matrix.get(name)) + [mapping(entry).get(name) for entry in listed(matrix.get("include"))]
        if context == "inputs":
            events = mapping(self.workflow, "on").values()
            return [mapping(event, "inputs", name).get("default") for event in events]
        return []

    def _folders(self, later_steps: list[dict[str, Any]]) -> Iterator[str]:
        """The trees in which the later steps may run the engine. None if they only format."""
        runs = [(step, scalar(step.get("run"))) for step in later_steps]
        self._spend(len(runs))
        commands = [(step, script, found) for step, script in runs for found in _COMMAND.finditer(script)]
        checking = [command for command in commands if command[2][2] not in _WITHOUT_VERSION_CHECK]
        for step, script, command in checking:
            moves = _moves(script)
            # Several moves depend on the script's flow, and one may come after the command or in a subshell.
            is_plain = len(moves) == 1 and moves[0].start() < command.start()
            move = moves[0][1] if is_plain else "$UNKNOWN" if moves else ""
            yield from self._trees(step, [move, command[1] or ""])
        if not checking and not (commands and all(_COMMAND.search(script) for _, script in runs)):
            yield os.path.join(self.top, "**")  # a script, a test or another action runs it

    def _trees(self, step: dict[str, Any], moves: list[str]) -> Iterator[str]:
        holders = (step, mapping(self.settings, "defaults", "run"), mapping(self.workflow, "defaults", "run"))
        start = next((holder["working-directory"] for holder in holders if "working-directory" in holder), None)
        for text, _ in self._values(scalar(start), step):
            folder = self.top
            for part in (text, *(move.strip("\"';") for move in moves)):
                known, unknown, _ = part.partition("$")
                if unknown:  # a variable at the start may be an absolute path
                    folder = os.path.join(folder, os.path.dirname(known)) if known else self.top
                    break
                folder = os.path.join(folder, part)
            # A checkout into a subfolder gives paths that the repository does not have.
            yield os.path.join(os.path.normpath(folder) if os.path.isdir(folder) else self.top, "**")


@lru_cache(maxsize=1)
def _moves(script: str) -> list[re.Match[str]]:
    """Where a script changes the folder. Each of its commands asks."""
    return list(_CHANGES_FOLDER.finditer(script))


def _constraints(text: str) -> tuple[str, ...]:
    """Both actions take an npm range. What is no range, such as "latest", selects the newest release."""
    if re.fullmatch(r"\d{1,4}\.\d{1,4}\.\d{1,4}|latest|", text):
        return (text.removeprefix("latest"),)
    from nodesemver import valid_range  # type: ignore[import-untyped]

    return tuple(", ".join(choice.split()) for choice in (valid_range(text[:256], True) or "").split("||"))

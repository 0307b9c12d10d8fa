"""A private folder in which the real engine evaluates many small programs at once."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import tempfile
import zipfile
from collections.abc import Mapping, Sequence
from itertools import filterfalse
from typing import Any, NamedTuple

from codemod.hcl.file import encode
from codemod.redact import without_credentials
from codemod.report.sections import grouped
from codemod.terraform.binary import Engine, EngineError
from codemod.verify.program import PREFIX, Layout, Program

USE_A_PLAN = "Where it cannot run, as on Apple silicon, check your own plan with `codemod verify --plan PLAN.json`."

_BATCH = 400  # beyond this the engine's graph grows faster than starting it again
_PATH_SETTINGS = ("TF_CLI_CONFIG_FILE", "TERRAFORM_CONFIG", "TF_PLUGIN_CACHE_DIR", "TF_PROVIDER_CACHE_DIR")
# These would send logs, state or working files somewhere else, or pass arguments meant for the user's own stack.
_FOREIGN_SETTINGS = re.compile(r"TF_(?:LOG|CLI_ARGS|VAR_|DATA_DIR|WORKSPACE|CLOUD_|ENCRYPTION|TEMP_LOG|REATTACH)")
# The names that the engine or a version manager reads or writes. Such a link could lead a write to the user's files.
_ENGINES_OWN = re.compile(r"\.(?:tf|tofu)|^\.?(?:terraform|opentofu|tool-versions|mise)|^crash.*\.log$", re.IGNORECASE)
_PLAN, _INNER = "scratch.tfplan", "in.tf.d"
_LEVELS = 8  # how far a relative path in a template may climb
_CRASH = re.compile(r"Plugin did not respond|Request cancelled|Plugin error|rpc error")


class Number(str):
    """A number, as the engine spells it."""


class Failure(NamedTuple):
    message: str  # may quote the values that caused it


class Folder(NamedTuple):
    """The arguments of a template_dir."""

    source_dir: str
    vars: tuple[tuple[str, str], ...]
    neighbours: tuple[str, ...]  # as for a Program


class File(NamedTuple):
    content: bytes
    mode: int


class Scratch:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._directory = tempfile.TemporaryDirectory(prefix="codemod-verify-", ignore_cleanup_errors=True)
        self.path = os.path.realpath(self._directory.name)
        self._work = os.path.join(self.new_folder(), *[_INNER] * _LEVELS)
        os.makedirs(self._work)
        self._providers: set[str] = set()
        self._environment: dict[str, str | None] = dict.fromkeys(filter(_FOREIGN_SETTINGS.match, os.environ))
        self._environment |= {name: os.path.abspath(os.environ[name]) for name in _PATH_SETTINGS if os.getenv(name)}
        # The runs are short, and with Go's default a third of each goes into collecting garbage.
        self._environment |= {"GOGC": os.getenv("GOGC", "400"), "TF_DATA_DIR": os.path.join(self.path, "data")}

    def close(self) -> None:
        self._directory.cleanup()

    def new_folder(self) -> str:
        return tempfile.mkdtemp(dir=self.path)

    def file_with(self, text: str) -> str:
        """A file with this text, alone in its folder."""
        path = os.path.join(self.new_folder(), "sample")
        _write(path, text)
        os.chmod(path, 0o644)
        return path

    def install(self, providers: frozenset[str]) -> None:
        """Initialises the folder, unless it has these providers already."""
        if providers <= self._providers:
            return
        wanted = self._providers | providers
        self._configure({}, wanted)
        done = self.engine.run(self._work, "init", "-no-color", *_plugin_folders(), env=self._environment)
        if done.returncode:
            names = " and ".join(f"hashicorp/{name}" for name in sorted(wanted - self._providers))
            raise self._unusable(f"install {names}", done.stderr or done.stdout)
        self._providers = wanted

    def evaluate(self, programs: Sequence[Program]) -> dict[Program, Any]:
        """Each program's output, or its Failure."""
        distinct, results = list(dict.fromkeys(programs)), dict[Program, Any]()
        self.install(frozenset().union(*({"template", *program.providers} for program in distinct)))
        groups = grouped(distinct, lambda program: program.neighbours).values()
        batches = [group[start : start + _BATCH] for group in groups for start in range(0, len(group), _BATCH)]
        while batches:
            batch = batches.pop()
            settled, said = self._plan(batch)
            results |= settled
            if settled:  # an error that is found before the plan starts keeps the others from being evaluated
                batches += filter(None, [[program for program in batch if program not in settled]])
                continue
            self._check_health()
            if batch[1:]:  # a crash or a cycle names no culprit
                batches += [batch[: len(batch) // 2], batch[len(batch) // 2 :]]
            else:
                results[batch[0]] = Failure(said)
        return results

    def render(self, folders: Sequence[Folder]) -> dict[Folder, dict[str, File] | Failure]:
        """The files that template_dir makes, by their paths under the destination."""
        groups = grouped(dict.fromkeys(folders), lambda folder: folder.neighbours).values()
        return {folder: files for group in groups for folder, files in self._apply(group).items()}

    def _apply(self, distinct: list[Folder]) -> dict[Folder, dict[str, File] | Failure]:
        output = self.new_folder()
        values = {
            str(n): {"from": f.source_dir, "to": f"{output}/{n}", "vars": dict(f.vars)} for n, f in enumerate(distinct)
        }
        arguments = {
            "source_dir": "${each.value.from}",
            "destination_dir": "${each.value.to}",
            "vars": "${each.value.vars}",
        }
        resources = {"template_dir": {"old": {"for_each": "${var.folders}", **arguments}}}
        configuration = {"variable": {"folders": {"default": values}}, "resource": resources}
        self._configure({"main.tf.json": json.dumps(configuration)}, self._providers, distinct[0].neighbours)
        # With no umask, no bit of a mode is hidden. Nobody else may enter the scratch folder.
        errors, said = self._run("apply", "-auto-approve", umask=0)
        failed = {error.get("address"): Failure(_message(error)) for error in errors}
        results: dict[Folder, dict[str, File] | Failure] = {}
        for number, folder in enumerate(distinct):
            failure = failed.get(f'template_dir.old["{number}"]') or failed.get(None)
            is_made = os.path.isdir(f"{output}/{number}")
            results[folder] = failure or (_files_under(f"{output}/{number}") if is_made else Failure(said))
        shutil.rmtree(output)
        return results

    def _plan(self, programs: list[Program]) -> tuple[dict[Program, Any], str]:
        """The results that one run settles, and what the engine said."""
        layout = Layout(programs)
        self._configure(layout.files, self._providers, programs[0].neighbours)
        errors, said = self._run("plan", f"-out={_PLAN}")
        outputs = _planned_outputs(os.path.join(self._work, _PLAN))
        settled = {program: outputs[name]["value"] for name, program in layout.outputs.items() if name in outputs}
        for error in sorted(errors, key=_message):
            if "range" in error and not _CRASH.search(error["summary"]):
                for program in layout.at(error["range"]["filename"], error["range"]["start"]["line"]):
                    settled.setdefault(program, Failure(_message(error)))
        return settled, said

    def _check_health(self) -> None:
        trivial = f'data "template_file" "t" {{}}\noutput "{PREFIX}" {{\nvalue = [data.template_file.t.rendered]\n}}\n'
        settled, said = self._plan([Program(trivial, (), frozenset())])
        if list(settled.values()) != [[""]]:
            raise self._unusable("run hashicorp/template", said)

    def _configure(self, files: Mapping[str, str], providers: set[str], neighbours: tuple[str, ...] = ()) -> None:
        """Leaves no state, so a run has nothing to destroy."""
        folder = self._work
        for level in range(_LEVELS):
            for name in set(os.listdir(folder)) - {".terraform.lock.hcl", _INNER}:
                os.remove(os.path.join(folder, name))
            for source in filter(os.path.isdir, neighbours[level : level + 1]):
                for name in filterfalse(_ENGINES_OWN.search, os.listdir(source)):
                    os.symlink(os.path.join(source, name), os.path.join(folder, name))
            folder = os.path.dirname(folder)
        required = "".join(f'{name} = {{ source = "hashicorp/{name}" }}\n' for name in sorted(providers))
        for name, text in {**files, "providers.tf": f"terraform {{\nrequired_providers {{\n{required}}}\n}}\n"}.items():
            _write(os.path.join(self._work, name), text)

    def _run(self, *arguments: str, umask: int = -1) -> tuple[list[dict[str, Any]], str]:
        """The error diagnostics, and one line on what went wrong."""
        done = self.engine.run(self._work, *arguments, "-json", "-lock=false", env=self._environment, umask=umask)
        events = (json.loads(line) for line in done.stdout.split("\n") if re.match(r'\{.*"diagnostic":.*\}$', line))
        errors = [event["diagnostic"] for event in events if event["diagnostic"]["severity"] == "error"]
        return errors, _message(errors[0]) if errors else " ".join(done.stderr.split()) or "the engine gave no result"

    def _unusable(self, doing: str, said: str) -> EngineError:
        cause = " ".join(without_credentials(said).split())[:600].rstrip(".")
        return EngineError(f"{self.engine.name} cannot {doing}: {cause}. {USE_A_PLAN}")


def _write(path: str, text: str) -> None:
    with open(path, "xb") as file:
        file.write(encode(text))


def _message(error: dict[str, Any]) -> str:
    return " ".join(": ".join(filter(None, [error["summary"], error.get("detail")])).split())


def _plugin_folders() -> list[str]:
    """Of the user's standing arguments for init, those that say where providers come from."""
    try:
        words = shlex.split(os.getenv("TF_CLI_ARGS_init", ""))  # noqa: SIM112
    except ValueError as error:
        raise EngineError(f"cannot read TF_CLI_ARGS_init: {error}. {USE_A_PLAN}") from None
    folders = re.findall(r"(?:^|\0)--?plugin-dir[=\0]([^\0]+)", "\0".join(words))
    return [f"-plugin-dir={os.path.abspath(folder)}" for folder in folders]


def _planned_outputs(plan: str) -> dict[str, Any]:
    """Even a plan with errors holds the outputs that are known. `show -json` would start every provider again."""
    if not os.path.exists(plan):
        return {}
    with zipfile.ZipFile(plan) as archive:
        outputs: dict[str, Any] = json.loads(archive.read("tfstate"), parse_int=Number, parse_float=Number)["outputs"]
    return outputs


def _files_under(folder: str) -> dict[str, File]:
    found = {}
    for parent, _, names in os.walk(folder):
        for path in (os.path.join(parent, name) for name in names):
            with open(path, "rb") as file:
                found[os.path.relpath(path, folder)] = File(file.read(), os.stat(path).st_mode & 0o777)
    return found

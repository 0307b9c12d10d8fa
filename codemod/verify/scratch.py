"""A private folder in which the real engine evaluates many small programs at once."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import filterfalse
from math import ceil
from typing import Any, NamedTuple, TypeVar

from codemod.hcl.file import decode, encode
from codemod.parallel import workers_for
from codemod.programs.terraform import Terraform, TerraformError
from codemod.project.files import LOCK_FILE
from codemod.project.redact import without_credentials
from codemod.report.sections import grouped
from codemod.verify.mirror import link_or_copy
from codemod.verify.program import PREFIX, Layout, Program

Job = TypeVar("Job")
Result = TypeVar("Result")

_MOST_ENGINES = 8  # at once; each takes some hundreds of megabytes
_LARGEST_BATCH = 800  # beyond this the engine's graph grows faster than starting it again
_WORTH_AN_ENGINE = 300  # programs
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
    def __init__(self, engine: Terraform) -> None:
        self.engine = engine
        self._directory = tempfile.TemporaryDirectory(prefix="codemod-verify-", ignore_cleanup_errors=True)
        self.path = os.path.realpath(self._directory.name)
        self.samples = self.new_folder()
        self.trees: dict[str, str] = {}  # where the engine finds each repository
        self._providers: set[str] = set()
        self._lock: dict[str, str] = {}  # the lock file that init wrote, by its name
        self._environment: dict[str, str | None] = dict.fromkeys(filter(_FOREIGN_SETTINGS.match, os.environ))
        self._environment |= {name: os.path.abspath(os.environ[name]) for name in _PATH_SETTINGS if os.getenv(name)}
        # The runs are short, and with Go's default a third of each goes into collecting garbage.
        self._environment |= {"GOGC": os.getenv("GOGC", "400"), "TF_DATA_DIR": os.path.join(self.path, "data")}

    def close(self) -> None:
        self._directory.cleanup()

    def forget_repositories(self) -> None:
        """Frees the room that their copies take."""
        kept = (self.samples, self._environment["TF_DATA_DIR"])
        for path in (entry.path for entry in list(os.scandir(self.path)) if entry.path not in kept):
            shutil.rmtree(path, ignore_errors=True)
        self.trees.clear()

    def new_folder(self) -> str:
        return tempfile.mkdtemp(dir=self.path)

    def file_with(self, text: str) -> str:
        """A file with this text, alone in its folder."""
        path = os.path.join(tempfile.mkdtemp(dir=self.samples), "sample")
        _write(path, text)
        os.chmod(path, 0o644)
        return path

    def install(self, providers: frozenset[str]) -> None:
        """Runs init, unless these providers are there already."""
        if providers <= self._providers:
            return
        missing = " and ".join(f"hashicorp/{name}" for name in sorted(providers - self._providers))
        with self._configured({}, self._providers | providers) as work:
            done = self.engine.run(work, "init", "-no-color", *_plugin_folders(), env=self._environment)
            if done.returncode:
                raise self._unusable(f"install {missing}", done.stderr or done.stdout or f"exit code {done.returncode}")
            if os.path.exists(lock := os.path.join(work, LOCK_FILE)):
                with open(lock, "rb") as file:
                    self._lock = {LOCK_FILE: decode(file.read())}
        self._providers |= providers

    def evaluate(self, programs: Sequence[Program]) -> dict[Program, Any]:
        """Each program's output, or its Failure."""
        self.install(frozenset().union(*({"template", *program.providers} for program in programs)))
        groups = grouped(dict.fromkeys(programs), lambda program: program.neighbours).values()
        return _side_by_side(self._settle, [batch for group in groups for batch in _even_batches(group)])

    def render(self, folders: Sequence[Folder]) -> dict[Folder, dict[str, File] | Failure]:
        """The files that template_dir makes, by their paths under the destination."""
        groups = grouped(dict.fromkeys(folders), lambda folder: folder.neighbours).values()
        return _side_by_side(self._apply, list(groups))

    def _settle(self, programs: list[Program]) -> dict[Program, Any]:
        batches, results = [programs], dict[Program, Any]()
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
        files = {"main.tf.json": json.dumps(configuration)}
        with self._configured(files, self._providers, distinct[0].neighbours) as work:
            # With no umask, no bit of a mode is hidden. Nobody else may enter the scratch folder.
            errors, said = self._run(work, "apply", "-auto-approve", umask=0)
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
        with self._configured(layout.files, self._providers, programs[0].neighbours) as work:
            errors, said = self._run(work, "plan", f"-out={_PLAN}")
            outputs = _planned_outputs(os.path.join(work, _PLAN))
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

    @contextmanager
    def _configured(
        self, files: Mapping[str, str], providers: set[str], neighbours: tuple[str, ...] = ()
    ) -> Iterator[str]:
        """A folder for one run. It has no state, so the run has nothing to destroy."""
        with tempfile.TemporaryDirectory(dir=self.path, ignore_cleanup_errors=True) as top:
            folder = work = os.path.join(top, *[_INNER] * _LEVELS)
            os.makedirs(work)
            for source in neighbours[:_LEVELS]:
                for name in filterfalse(_ENGINES_OWN.search, os.listdir(source) if os.path.isdir(source) else []):
                    link_or_copy(os.path.join(source, name), os.path.join(folder, name))
                folder = os.path.dirname(folder)
            required = "".join(f'{name} = {{ source = "hashicorp/{name}" }}\n' for name in sorted(providers))
            settings = {"providers.tf": f"terraform {{\nrequired_providers {{\n{required}}}\n}}\n"}
            for name, text in {**files, **settings, **self._lock}.items():
                _write(os.path.join(work, name), text)
            yield work

    def _run(self, work: str, *arguments: str, umask: int = -1) -> tuple[list[dict[str, Any]], str]:
        """The error diagnostics, and one line on what went wrong."""
        done = self.engine.run(work, *arguments, "-json", "-lock=false", env=self._environment, umask=umask)
        events = (json.loads(line) for line in done.stdout.split("\n") if re.match(r'\{.*"diagnostic":.*\}$', line))
        errors = [event["diagnostic"] for event in events if event["diagnostic"]["severity"] == "error"]
        return errors, _message(errors[0]) if errors else " ".join(done.stderr.split()) or "the engine gave no result"

    def _unusable(self, doing: str, said: str) -> TerraformError:
        version = self.engine.run(self.path, "version", env=self._environment).stdout.partition("\n")[0]
        if version.startswith("Terraform v0."):
            return TerraformError(f"{version} is too old to compare with. Pass a newer one with --engine")
        cause = " ".join(without_credentials(said).split())[:600].rstrip(".")
        return TerraformError(f"{self.engine.name} cannot {doing}: {cause}")


def _even_batches(programs: list[Program]) -> list[list[Program]]:
    count = max(ceil(len(programs) / _LARGEST_BATCH), workers_for(len(programs), _WORTH_AN_ENGINE))
    size = ceil(len(programs) / count)
    return [programs[start : start + size] for start in range(0, len(programs), size)]


def _side_by_side(run: Callable[[list[Job]], dict[Job, Result]], batches: list[list[Job]]) -> dict[Job, Result]:
    """One run of the engine keeps little more than one core busy."""
    with ThreadPoolExecutor(min(workers_for(len(batches), 1), _MOST_ENGINES)) as pool:
        return {job: result for results in pool.map(run, batches) for job, result in results.items()}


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
        raise TerraformError(f"cannot read TF_CLI_ARGS_init: {error}") from None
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

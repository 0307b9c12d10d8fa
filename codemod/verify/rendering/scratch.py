"""A private folder in which the real engine evaluates many small programs at once."""

from __future__ import annotations

import json
import os
import re
import shutil
import tempfile
import zipfile
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import filterfalse
from pathlib import Path
from typing import Any, NamedTuple

from codemod.archived import PROVIDER_NAME, PROVIDER_SOURCE, TEMPLATE_DIR, TEMPLATE_FILE
from codemod.hcl.file import decode, encode
from codemod.parallel import workers_for
from codemod.programs.terraform import EngineThreads, Terraform, TerraformError, chosen_options
from codemod.project.files import LOCK_FILE
from codemod.project.redact import without_credentials
from codemod.results import RunError
from codemod.verify.mirror import files_under, link_or_copy
from codemod.verify.rendering.program import SHARED_CODE, Chunk, Program

_MOST_ENGINES = 8  # at once; each takes some hundreds of megabytes
_LARGEST_BATCH = 20_000  # values; beyond this the engine's graph grows faster than starting it again
_WORTH_AN_ENGINE = 1500
_PATH_SETTINGS = ("TF_CLI_CONFIG_FILE", "TERRAFORM_CONFIG", "TF_PLUGIN_CACHE_DIR", "TF_PROVIDER_CACHE_DIR")
# These would send logs, state or working files somewhere else, or pass arguments meant for the user's own stack.
_FOREIGN_SETTINGS = re.compile(r"TF_(?:LOG|CLI_ARGS|VAR_|DATA_DIR|WORKSPACE|CLOUD_|ENCRYPTION|TEMP_LOG|REATTACH)")
# The names that the engine or a version manager reads or writes. Such a link could lead a write to the user's files.
_ENGINES_OWN = re.compile(r"\.(?:tf|tofu)|^\.?(?:terraform|opentofu|tool-versions|mise)|^crash.*\.log$", re.IGNORECASE)
_PLAN, _INNER = "scratch.tfplan", "in.tf.d"
_LEVELS = 8  # how far a relative path in a template may climb
_NO_ROOM = re.compile(r"no space left on device|disk quota exceeded|not enough space on the disk", re.IGNORECASE)
_SYNTAX = re.compile(r"Missing (?:newline|key|attr|item|argument sep)|Invalid (?:expr|char|multi)|Un(?:clos|term|bal)")
_USE_A_FORK = ". Where it has no build, as on Apple silicon, name a fork that you trust with --provider-source ADDRESS"
_CRASH = re.compile(r"Plugin did not respond|Request cancelled|Plugin error|rpc error")


class Number(str):
    """A number, as the engine spells it."""


class FolderJob(NamedTuple):
    """The arguments of a template_dir."""

    source_dir: str
    vars: tuple[tuple[str, str], ...]
    neighbours: tuple[str, ...]  # as for a Program


class File(NamedTuple):
    content: bytes
    mode: int


class Scratch:
    """Runs the engine under `path`. `provider_source` is the archived provider, or the fork that the user chose."""

    def __init__(self, engine: Terraform, path: str, provider_source: str) -> None:
        self.engine, self.path, self.provider_source = engine, path, provider_source
        self.samples = self.new_folder()
        self.trees: dict[str, str] = {}  # where the engine finds each repository
        self._providers: set[str] = set()
        self._sample_files: dict[str, str] = {}
        self._lock: dict[str, str] = {}  # the lock file that init wrote, by its name
        self._environment: dict[str, str | None] = dict.fromkeys(filter(_FOREIGN_SETTINGS.match, os.environ))
        self._environment |= {name: os.path.abspath(os.environ[name]) for name in _PATH_SETTINGS if os.getenv(name)}
        # The runs are short, and with Go's default a third of each goes into collecting garbage.
        self._environment |= {"GOGC": os.getenv("GOGC", "400"), "TF_DATA_DIR": os.path.join(self.path, "data")}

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
        if text not in self._sample_files:
            path = self._sample_files[text] = os.path.join(tempfile.mkdtemp(dir=self.samples), "sample")
            _write(path, text)
            os.chmod(path, 0o644)
        return self._sample_files[text]

    def install(self, providers: set[str]) -> None:
        """Runs init, unless these providers are there already."""
        if providers <= self._providers:
            return
        missing = sorted(providers - self._providers)
        with self._configured({}, self._providers | providers) as work:
            given = chosen_options("init", ["plugin-dir"], {**os.environ, "TF_CLI_ARGS": ""})
            folders = (f"-plugin-dir={os.path.abspath(option.partition('=')[2])}" for option in given)
            done = self.engine.run(work, "init", "-no-color", *folders, env=self._environment)
            _check_room(done.stderr)
            if done.returncode:
                raise self._unusable("install", missing, done.stderr or done.stdout or f"exit code {done.returncode}")
            if os.path.exists(lock := os.path.join(work, LOCK_FILE)):
                self._lock = {LOCK_FILE: decode(Path(lock).read_bytes())}
        self._providers |= providers

    def _source(self, provider: str) -> str:
        return self.provider_source if provider == PROVIDER_NAME else f"hashicorp/{provider}"

    def evaluate(self, programs: Sequence[Program]) -> None:
        """Fills in each program's values and errors. Small programs share a run of the engine."""
        if not programs:
            return
        self.install(set().union(*(program.providers for program in programs)))
        total = sum(program.size for program in programs)
        most = min(_LARGEST_BATCH, total / workers_for(total, _WORTH_AN_ENGINE))
        batches: dict[object, list[Program]] = {}
        filled = 0
        for program in programs:
            part = None if program.validates else filled // max(most, 1)
            batches.setdefault((program.neighbours, part), []).append(program)
            filled += program.size
        with EngineThreads(min(workers_for(len(batches), 1), _MOST_ENGINES)) as pool:
            list(pool.map(self._settle, batches.values()))

    def render(self, folders: Sequence[FolderJob]) -> dict[FolderJob, dict[str, File] | str]:
        """The files that template_dir makes, by their paths under the destination, or its error."""
        places = dict.fromkeys(folder.neighbours for folder in folders)
        groups = ([folder for folder in dict.fromkeys(folders) if folder.neighbours == place] for place in places)
        return {folder: files for group in groups for folder, files in self._apply(group).items()}

    def _settle(self, programs: list[Program]) -> None:
        """An error keeps all that reads its cause from being evaluated, so the next run leaves the cause out."""
        while programs:
            unfinished, is_news, said = self._attempt(programs)
            if len(unfinished) == len(programs) and not is_news:
                self._check_health()
                if not programs[1:]:
                    programs[0].failure = said
                    return
                self._settle(programs[::2])  # a crash names no culprit
                unfinished = programs[1::2]
            programs = unfinished

    def _attempt(self, programs: list[Program]) -> tuple[list[Program], bool, str]:
        """The programs that one run leaves unfinished, whether it found a new error, and what the engine said."""
        files, ends = {"shared.tf": [SHARED_CODE]}, dict[str, list[tuple[int, Program, Chunk]]]()
        for number, program in enumerate(programs):
            for chunk in program.chunks(f"p{number}"):
                files.setdefault(chunk.file, []).append(chunk.code)
                lines = ends.setdefault(chunk.file, [])
                lines.append((chunk.code.count("\n") + (lines[-1][0] if lines else 0), program, chunk))
        texts, validates = {name: "".join(codes) for name, codes in files.items()}, programs[0].validates
        with self._configured(texts, set() if validates else self._providers, programs[0].neighbours) as work:
            errors, said = self._run(work, *["validate"] if validates else ["plan", f"-out={_PLAN}", "-lock=false"])
            outputs = _planned_outputs(os.path.join(work, _PLAN))
        is_news, unparsed = False, set()
        for error in (error for error in errors if "range" in error and not _CRASH.search(error["summary"])):
            file, line = error["range"]["filename"], error["range"]["start"]["line"]
            if (lines := ends.get(file, [])) and file not in unparsed:
                _, program, chunk = lines[min(bisect_right(lines, line - 1, key=lambda end: end[0]), len(lines) - 1)]
                is_news |= bool(
                    chunk.subject and program.take_error(chunk.subject, _message(error), error.get("address", ""))
                )
                unparsed.update([file] if _SYNTAX.match(error["summary"]) else [])  # the errors after it are its echo
        for number, program in enumerate(programs):
            program.values = outputs.get(f"p{number}", {}).get("value") or {}
        return [program for program in programs if (errors if validates else not program.values)], is_news, said

    def _apply(self, distinct: list[FolderJob]) -> dict[FolderJob, dict[str, File] | str]:
        output = self.new_folder()
        values = {
            str(n): {"from": f.source_dir, "to": f"{output}/{n}", "vars": dict(f.vars)} for n, f in enumerate(distinct)
        }
        arguments = {
            "source_dir": "${each.value.from}",
            "destination_dir": "${each.value.to}",
            "vars": "${each.value.vars}",
        }
        resources = {TEMPLATE_DIR: {"old": {"for_each": "${var.folders}", **arguments}}}
        configuration = {"variable": {"folders": {"default": values}}, "resource": resources}
        files = {"main.tf.json": json.dumps(configuration)}
        with self._configured(files, self._providers, distinct[0].neighbours) as work:
            # With no umask, no bit of a mode is hidden. Nobody else may enter the scratch folder.
            errors, said = self._run(work, "apply", "-auto-approve", "-lock=false", umask=0)
        failed = {error.get("address"): _message(error) for error in errors}
        results: dict[FolderJob, dict[str, File] | str] = {}
        for number, folder in enumerate(distinct):
            failure = failed.get(f'{TEMPLATE_DIR}.old["{number}"]') or failed.get(None)
            is_made = os.path.isdir(f"{output}/{number}")
            results[folder] = failure or (_files_under(f"{output}/{number}") if is_made else said)
        shutil.rmtree(output)
        return results

    def _check_health(self) -> None:
        trivial = f'data "{TEMPLATE_FILE}" "t" {{}}\noutput "o" {{\nvalue = [data.{TEMPLATE_FILE}.t.rendered]\n}}\n'
        with self._configured({"main.tf": trivial}, self._providers) as work:
            _, said = self._run(work, "plan", f"-out={_PLAN}", "-lock=false")
            if not _planned_outputs(os.path.join(work, _PLAN)):
                raise self._unusable("run", [PROVIDER_NAME], said)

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
            required = "".join(f'{name} = {{ source = "{self._source(name)}" }}\n' for name in sorted(providers))
            settings = {"providers.tf": f"terraform {{\nrequired_providers {{\n{required}}}\n}}\n"}
            for name, text in {**files, **settings, **(self._lock if providers else {})}.items():
                _write(os.path.join(work, name), text)
            yield work

    def _run(self, work: str, *arguments: str, umask: int = -1) -> tuple[list[dict[str, Any]], str]:
        """The error diagnostics, and one line on what went wrong."""
        done = self.engine.run(work, *arguments, "-json", env=self._environment, umask=umask)
        if arguments[0] == "validate":
            found = json.loads(done.stdout)["diagnostics"] if done.stdout.startswith("{") else []
        else:
            lines = (line for line in done.stdout.split("\n") if re.match(r'\{.*"diagnostic":.*\}$', line))
            found = [json.loads(line)["diagnostic"] for line in lines]
        errors = [diagnostic for diagnostic in found if diagnostic["severity"] == "error"]
        _check_room(" ".join([done.stderr, *map(_message, errors)]))
        return errors, _message(errors[0]) if errors else " ".join(done.stderr.split()) or "the engine gave no result"

    def _unusable(self, verb: str, providers: list[str], said: str) -> TerraformError:
        version = self.engine.run(self.path, "version", env=self._environment).stdout.partition("\n")[0]
        if version.startswith("Terraform v0."):
            return TerraformError(f"{version} is too old to compare with. Pass a newer one with --engine")
        cause = " ".join(without_credentials(said).split())[:600].rstrip(".")
        sources = list(map(self._source, providers))
        advice = _USE_A_FORK if PROVIDER_SOURCE in sources else ""
        return TerraformError(f"{self.engine.name} cannot {verb} {' and '.join(sources)}: {cause}{advice}")


def _check_room(said: str) -> None:
    if _NO_ROOM.search(said):
        raise _disk_is_full()


def _disk_is_full() -> RunError:
    return RunError(f"the engine has no room to write in {tempfile.gettempdir()}. Free some, or set TMPDIR")


def _write(path: str, text: str) -> None:
    with open(path, "xb") as file:
        file.write(encode(text))


def _message(error: dict[str, Any]) -> str:
    return " ".join(": ".join(filter(None, [error["summary"], error.get("detail")])).split())


def _planned_outputs(plan: str) -> dict[str, Any]:
    """Even a plan with errors holds the outputs that are known. `show -json` would start every provider again."""
    if not os.path.exists(plan):
        return {}
    if not zipfile.is_zipfile(plan):
        raise _disk_is_full()
    with zipfile.ZipFile(plan) as archive:
        outputs: dict[str, Any] = json.loads(archive.read("tfstate"), parse_int=Number, parse_float=Number)["outputs"]
    return outputs


def _files_under(folder: str) -> dict[str, File]:
    paths = files_under(folder).items()
    return {name: File(Path(path).read_bytes(), os.stat(path).st_mode & 0o777) for name, path in paths}

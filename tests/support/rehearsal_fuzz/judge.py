"""Applies stacks with the real provider, migrates and spoils them, and holds `rehearse` against the truth.

The truth is what an apply of the new code does, beside one of the old code, both from the same state. Many stacks
share one root module, as in the life-cycle fuzzer, and each gets the verdict that its part of the report implies.
A single stack is the root module, and gets the command's own verdict.
"""

import json
import re
import shutil
import subprocess
import tempfile
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path

from support import ENVIRONMENT, read_tree, write_tree
from support.lifecycle.comparison import KEPT, compare, destroyed
from support.lifecycle.workspace import STACK_NAME, THRIFT, Terraform, Workspace

from . import spoils
from .case import COMMITTED, STATE_RM, UNWRITTEN, VARIABLES, first_files

# A rehearsal plans once. What only later changes or state itself would show is the life-cycle fuzzer's business.
LATER_FAULTS = ("leaks", "loses a dependency")
IGNORING = re.compile(r'(?m)^resource "terraform_data" "(\w+)" \{\n(?:  .*\n)*?.*ignore_changes')
DID_NOT_RUN = ("could not run", "crash")
GIT = ("git", "-c", "user.name=fuzzer", "-c", "user.email=fuzzer@example.invalid")


class Applier(Workspace):
    """A workspace whose root module is part of each stack's files."""

    def __init__(self, terraform, folder, names):
        super().__init__(terraform, folder, names)
        self.files = {name: {} for name in names}

    def set_files(self, name, files):
        """Only what changes is written, because the id of a template_dir depends on the times of its files."""
        before, self.files[name] = self.files[name], files
        for path in before.keys() - files.keys():
            (self.folder / path).unlink(missing_ok=True)
        write_tree(self.folder, {path: text for path, text in files.items() if before.get(path) != text})

    def copy(self, folder):
        shutil.copytree(self.folder, folder)
        other = Applier(self.terraform, folder, list(self.files))
        other.files, other.resources, other.variables = dict(self.files), dict(self.resources), dict(self.variables)
        return other

    def install_and_run(self, command, names):
        if names and any("module " in text for name in names for text in self.files[name].values()):
            self.install_modules(names)
        return self.run(command, names)

    def _write_root(self, names):
        prefix = "" if self.is_root else "{}-"
        values = {prefix.format(name) + key: value for name in names for key, value in self.variables[name].items()}
        write_tree(self.folder, {"terraform.tfvars.json": json.dumps(values)})
        for name, files in self.files.items() if not self.is_root else ():
            (self.folder / f"{name}.tf").unlink(missing_ok=True)
            write_tree(self.folder, {f"{name}.tf": files[f"{name}.tf"]} if name in names else {})


@dataclass
class Judge:
    toolchain: Path
    codemod: list
    engine: str = "bin/terraform"
    keep: Path | None = None  # where to leave the repository that was rehearsed

    def __call__(self, cases):
        """Fills in each case's truth and verdict. All must have the same form."""
        for number, case in enumerate(cases):
            case.name = f"stack{number}"
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            applied = Applier(Terraform(self.toolchain, self.engine, folder), folder / "applied", _names(cases))
            state = self._apply(cases, applied)
            self._migrate(_alive(cases), folder / "migrated", is_root=applied.is_root)
            _find_truth(_alive(cases), applied)
            for case in (case for case in _alive(cases) if case.spoil == STATE_RM):
                spoils.forget_block(case, applied.resources[case.name])
            self._rehearse(_alive(cases), applied, state)
        return cases

    def _apply(self, cases, applied):
        for case in cases:
            if case.spoil == VARIABLES:
                case.variables = {one.owner: one.value for one in case.stack.changes if one.action == "set"}
            case.history = [first_files(case, is_root=applied.is_root)]
            applied.set_files(case.name, case.history[0])
            applied.variables[case.name] = case.variables
        outcomes = applied.install_and_run("apply", _names(cases))
        for case in cases:
            case.skipped = outcomes[case.name].error and "the old code fails"
            case.has_instances = any(one["type"].startswith("template_") for one in outcomes[case.name].resources)
            case.history.append(spoils.before_migration(case, case.history[0]))
        return json.loads((applied.folder / "terraform.tfstate").read_text())

    def _migrate(self, cases, folder, *, is_root):
        if not cases:
            return
        write_tree(folder, {path: text for case in cases for path, text in case.history[-1].items()})
        write_tree(folder, {"terraform.tfstate": ""})  # as in the repository, it marks the root module
        done = self._codemod(folder, "apply", "--jobs", "1")
        assert done.returncode in (0, 1), done.stderr
        files = {path: content.decode() for path, content in read_tree(folder).items()}
        for case in cases:
            own = {path: text for path, text in files.items() if is_root or _owner(path) == case.name}
            case.is_left = any(spoils.TEMPLATE_BLOCK.search(text) for text in own.values())
            case.history += spoils.after_migration(case, case.history[-1], own)

    def _rehearse(self, cases, applied, state):
        if not cases:
            return
        folder = Path(tempfile.mkdtemp(dir=applied.folder.parent))
        repository = _repository(cases, folder / "repository", applied, state)
        mirror = json.dumps(str(self.toolchain / "without-template"))
        write_tree(folder, {"tfrc": f"provider_installation {{\nfilesystem_mirror {{ path = {mirror} }}\n}}\n"})
        arguments = ("rehearse", "--format", "json", "--engine", self.toolchain / self.engine)
        done = self._codemod(repository, *arguments, TF_CLI_CONFIG_FILE=str(folder / "tfrc"))
        records = json.loads(done.stdout)["workspaces"] if done.stdout else [{"root": ".", "verdict": "crash"}]
        [record] = [record for record in records if record["root"] == "."]
        if self.keep:
            shutil.copytree(repository, self.keep / str(cases[0].seed), dirs_exist_ok=True)
        if record["verdict"] in DID_NOT_RUN and len(cases) > 1:
            self._rehearse(cases[::2], applied, state)
            self._rehearse(cases[1::2], applied, state)
        elif applied.is_root or record["verdict"] in (*DID_NOT_RUN, "nothing to do"):
            cases[0].said = [record.get("error") or done.stderr, *_findings(record)]
            for case in cases:
                case.verdict = record["verdict"]
        else:
            for case in cases:
                case.said = [found for found in _findings(record) if _owner(found[1]) == case.name]
                verdicts = {verdict for verdict, *_ in case.said}
                case.verdict = next(
                    (one for one in ("different", "not proved", "blocks left") if one in verdicts), "proved"
                )

    def _codemod(self, folder, *arguments, **env):
        env = ENVIRONMENT | THRIFT | {"GIT_CONFIG_GLOBAL": "/dev/null"} | env
        return subprocess.run([*self.codemod, *arguments], cwd=folder, env=env, capture_output=True, text=True)


def _names(cases):
    return [case.name for case in cases]


def _alive(cases):
    return [case for case in cases if not case.skipped]


def _owner(text):
    return next(iter(STACK_NAME.findall(text)), None)


def _findings(record):
    verdicts = {"different": "different", "not checked": "not proved", "left": "blocks left"}
    for block in (block for block in record.get("blocks", []) if block["result"] != "same"):
        yield verdicts[block["result"]], block["address"], block["detail"]
    for key, verdict in (("caused", "different"), ("not_proved", "not proved")):
        yield from ((verdict, change["address"], change["change"]) for change in record.get(key, []))


def _find_truth(cases, applied):
    old, new = (applied.copy(applied.folder.with_name(name)) for name in ("old", "new"))
    for case in cases:
        old.set_files(case.name, _without_ignore_changes(case.history[1]))
        new.set_files(case.name, _without_ignore_changes(case.history[-1]))
        if not case.is_left:  # as `codemod state` leaves it
            new.resources[case.name] = [one for one in new.resources[case.name] if "template_" not in one["type"]]
    wrong_inputs = {}
    if names := [case.name for case in cases if case.variables]:
        plain = new.copy(new.folder.with_name("plain"))
        plain.variables = {name: {} for name in plain.variables}
        for case in cases:
            plain.set_files(case.name, case.history[-1])
        wrong_inputs = plain.install_and_run("plan", names)
    before, after = old.install_and_run("apply", _names(cases)), new.install_and_run("apply", _names(cases))
    for case in cases:
        then, now, unset = before[case.name], after[case.name], wrong_inputs.get(case.name)
        if then.error or now.error or (unset and unset.error):
            case.skipped = "the old code fails" if then.error else "the new code fails"
            continue
        for outcome in (then, now):
            outcome.resources = json.loads(json.dumps(outcome.resources).replace(spoils.MOVED_SUFFIX, ""))
            outcome.actions = {_before_the_move(name, action): action for name, action in outcome.actions.items()}
        # What has ignore_changes is never replaced for an unknown value. Only the value that it ends with counts.
        ignoring = IGNORING.findall("".join(case.history[-1].values()))
        for address in [name for name in now.actions if any(re.search(rf"\.{one}\b", name) for one in ignoring)]:
            now.actions[address] = now.actions[address].replace("replace", "update")
        found = compare("first apply", then, now)
        case.wrong = str(found) if found and found.kind not in LATER_FAULTS else ""
        if unset and destroyed(unset):
            case.wrong = case.wrong or f"without its variables the plan destroys {min(destroyed(unset))}"
        # An edited template may change no resource, and still leaves state without its text.
        changed = (name for name, action in then.actions.items() if KEPT.search(name) and action != "move")
        case.is_behind = any(spoils.UNRELATED not in name for name in changed) or "is edited" in "".join(case.story)


def _before_the_move(address, action):
    return address if action == "create" else address.replace(spoils.MOVED_SUFFIX, "")


def _without_ignore_changes(files):
    return {path: re.sub(r"lifecycle \{ ignore_changes = .*", "", text) for path, text in files.items()}


def _repository(cases, folder, applied, state):
    """A fresh clone with the history of these cases, beside the state of their first commit."""

    def git(*arguments):
        subprocess.run([*GIT, *arguments], cwd=folder, env=ENVIRONMENT, check=True, capture_output=True)

    write_tree(folder, {".gitignore": "*.tfstate\n"})
    git("init", "-q")
    steps = 2 if cases[0].form == UNWRITTEN else max(len(case.history) for case in cases)
    files = {}
    for step in range(steps):
        before = files
        files = {path: text for case in cases for path, text in case.history[: step + 1][-1].items()}
        for path in before.keys() - files.keys():
            (folder / path).unlink()
        write_tree(folder, files)
        if step < 2 or cases[0].form == COMMITTED:
            git("add", "-A")
            git("commit", "-q", "--allow-empty", "-m", f"step {step}")
    own = deepcopy(state)
    own["resources"] = [resource for case in cases for resource in applied.resources[case.name]]
    own["outputs"] = {
        key: one for key, one in own["outputs"].items() if applied.is_root or _owner(key) in _names(cases)
    }
    return write_tree(folder, {"terraform.tfstate": json.dumps(own)})

"""Runs Terraform on many stacks at once, and tells what happened to each.

Starting Terraform and its providers costs more than a small stack does, so the stacks are sibling modules of one root
module. That root repeats their outputs, which keeps the rule that a root module's secret output must be marked.
A single stack runs as the root module itself.
"""

import json
import re
import shutil
import subprocess
from collections import defaultdict
from dataclasses import dataclass, field

from support import ENVIRONMENT, write_tree

PROVIDERS = ("template", "local", "cloudinit")
STACK_NAME = re.compile(r"\bstack\d+")
OUTPUT = re.compile(r'^output "(\w+)" \{$(.*?)^\}', re.MULTILINE | re.DOTALL)
MARKED = re.compile(r"^  sensitive\s*= true", re.MULTILINE)
# These only save processor time.
THRIFT = {"GOGC": "400", "GOMAXPROCS": "1", "TF_DISABLE_PLUGIN_TLS": "1"}


@dataclass
class Outcome:
    error: str = ""
    actions: dict = field(default_factory=dict)  # address: what the plan does to it
    resources: list = field(default_factory=list)  # as state lists them
    outputs: dict = field(default_factory=dict)
    files: dict = field(default_factory=dict)  # that template_dir or its successor wrote


class Terraform:
    """The engine, with the toolchain's providers in place, so that no folder needs an init."""

    def __init__(self, toolchain, binary, folder):
        self.binary = toolchain / binary
        plugins = toolchain / "with-template/registry.terraform.io/hashicorp"
        overrides = "".join(
            f'"hashicorp/{name}" = {json.dumps(str(next(plugins.glob(f"{name}/*/*"))))}\n' for name in PROVIDERS
        )
        write_tree(folder, {"tfrc": f"provider_installation {{\ndev_overrides {{\n{overrides}}}\n}}\n"})
        self.environment = ENVIRONMENT | THRIFT | {"TF_CLI_CONFIG_FILE": str(folder / "tfrc")}

    def run(self, folder, *arguments):
        command = [self.binary, *arguments, "-no-color"]
        return subprocess.run(command, cwd=folder, env=self.environment, capture_output=True, text=True)


class Workspace:
    def __init__(self, terraform, folder, names):
        self.terraform, self.folder, self.is_root = terraform, folder, len(names) == 1
        self.variables = {name: {} for name in names}
        self.resources = {name: [] for name in names}

    def home(self, name):
        return self.folder if self.is_root else self.folder / name

    def write(self, name, files):
        if not self.is_root:
            files = {path: text.replace("path.root", f'"{name}"') for path, text in files.items()}
        write_tree(self.home(name), files)

    def install_modules(self, names):
        self._write_root(names)
        done = self.terraform.run(self.folder, "get")
        assert done.returncode == 0, done.stderr

    def copy(self, folder):
        """Times are kept, because the id of a template_dir depends on them."""
        shutil.copytree(self.folder, folder)
        other = Workspace(self.terraform, folder, list(self.resources))
        other.resources = dict(self.resources)
        return other

    def change(self, name, change):
        change.make(self.home(name), self.variables[name])

    def run(self, command, names):
        """Plans or applies, and returns {name: Outcome}. A stack that stops the plan is left out of the next try."""
        if not names:
            return {}
        self._write_root(names)
        state = {"version": 4, "serial": 1, "resources": [item for name in names for item in self.resources[name]]}
        write_tree(self.folder, {"terraform.tfstate": json.dumps(state)})
        flags = ["-auto-approve", "-backup=-"] if command == "apply" else []
        done = self.terraform.run(self.folder, command, "-json", "-lock=false", *flags)
        outcomes, planned = self._read_log(done, names)
        failed = {name: outcome for name, outcome in outcomes.items() if outcome.error}
        if done.returncode and not failed:  # a crash names no stack
            if len(names) == 1:
                return {names[0]: Outcome(error=(done.stderr.strip() or done.stdout[-500:])[:500])}
            return self.run(command, names[::2]) | self.run(command, names[1::2])
        if failed and not planned:
            return failed | self.run(command, [name for name in names if name not in failed])
        if command == "apply":
            self._read_results(outcomes)
        return outcomes

    def _write_root(self, names):
        if self.is_root:
            write_tree(self.folder, {"terraform.tfvars.json": json.dumps(self.variables[names[0]])})
            return
        for call in self.folder.glob("*.tf.json"):
            call.unlink()
        for name in names:
            outputs = {
                f"{name}-{output}": {"value": f"${{module.{name}.{output}}}", "sensitive": bool(MARKED.search(body))}
                for output, body in OUTPUT.findall((self.home(name) / "main.tf").read_text())
            }
            call = {"module": {name: {"source": f"./{name}", **self.variables[name]}}}
            write_tree(self.folder, {f"{name}.tf.json": json.dumps(call | ({"output": outputs} if outputs else {}))})

    def _owners(self, text):
        return list(self.resources) if self.is_root else STACK_NAME.findall(text)

    def _read_log(self, done, names):
        outcomes, planned, began = {name: Outcome() for name in names}, False, False
        for line in done.stdout.splitlines():
            event = json.loads(line) if line.startswith("{") else {"type": "text"}
            if event["type"] == "planned_change":
                address = event["change"]["resource"]["addr"]
                outcomes[self._owners(address)[0]].actions[address] = event["change"]["action"]
            elif event["type"] == "change_summary":
                planned = True
            elif event["type"] == "apply_start":
                began = planned
            elif event["type"] == "diagnostic" and event["@level"] == "error":
                problem = event["diagnostic"]
                place = (problem.get("snippet") or {}).get("code", "").strip()
                for name in set(self._owners(line)) & set(names):
                    outcomes[name].error = outcomes[name].error or f"{problem['summary']}: {problem['detail']} {place}"
        # A plan that fails can still print a summary; only an apply that began has changed anything.
        return outcomes, began

    def _read_results(self, outcomes):
        state = json.loads((self.folder / "terraform.tfstate").read_text())
        resources = defaultdict(list)
        for resource in state["resources"]:
            resources[self._owners(resource.get("module", ""))[0]].append(resource)
        for key, output in state.get("outputs", {}).items():
            outcomes[self._owners(key)[0]].outputs[key] = output["value"]
        for name, outcome in outcomes.items():
            outcome.resources = self.resources[name] = resources[name]
            written = (path for path in self.home(name).glob("out/**/*") if path.is_file())
            outcome.files = {
                path.relative_to(self.home(name)).as_posix(): (path.read_text(), oct(path.stat().st_mode))
                for path in written
            }

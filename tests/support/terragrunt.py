"""Judges a migration with real Terragrunt: the same outputs from each unit, from nothing and over the old state."""

import json
import subprocess

from support import ENVIRONMENT, read_tree
from support.equivalence import copy_tree, is_harmless


class Estate:
    """A copy of some units. Their state stays in Terragrunt's cache."""

    def __init__(self, toolchain, code, folder, case):
        self.toolchain, self.top, self.case = toolchain, copy_tree(code, folder), case
        self.sources = read_tree(self.top)

    def install(self, *, template):
        mirror = self.toolchain / ("with-template" if template else "without-template")
        self.top.with_suffix(".tfrc").write_text(
            f'provider_installation {{\n  filesystem_mirror {{ path = "{mirror}" }}\n}}\n'
        )
        if "stack" in self.case:
            self.run(self.case["stack"], "stack", "generate")
        return self

    def run(self, unit, *arguments):
        environment = ENVIRONMENT | {
            "TF_CLI_CONFIG_FILE": str(self.top.with_suffix(".tfrc")),
            "TG_TF_PATH": str(self.toolchain / "bin/terraform"),
            "TG_NON_INTERACTIVE": "true",
            "TG_NO_COLOR": "true",
            "TG_TF_FORWARD_STDOUT": "true",
        }
        command = [self.toolchain / "bin/terragrunt", *arguments]
        done = subprocess.run(command, cwd=self.top / unit, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
        return done.stdout

    def apply(self):
        for unit in self.case["units"]:
            self.run(unit, "apply", "-auto-approve")
        return self

    def upgrade_to(self, code):
        """Takes the new code as `git pull` would, applies it, and returns the planned changes."""
        new, changes = read_tree(code), []
        for name in self.sources.keys() - new.keys():
            (self.top / name).unlink()
        for name, data in new.items():
            if self.sources.get(name) != data:
                (self.top / name).write_bytes(data)
        self.install(template=True)
        for unit in self.case["units"]:
            plan = self.top.with_suffix(".plan")
            self.run(unit, "init")
            self.run(unit, "plan", f"-out={plan}")
            changes += json.loads(self.run(unit, "show", "-json", plan)).get("resource_changes", [])
            self.run(unit, "apply", plan)
        return changes

    def outputs(self):
        found = {}
        for unit in self.case["units"]:
            [state] = (self.top / unit).rglob("terraform.tfstate")
            found[unit] = {name: each["value"] for name, each in json.loads(state.read_text())["outputs"].items()}
        return found


def assert_units_equivalent(toolchain, old_code, new_code, scratch, case):
    live = Estate(toolchain, old_code, scratch / "live", case).install(template=True).apply()
    fresh = Estate(toolchain, new_code, scratch / "fresh", case).install(template=bool(case.get("left"))).apply()
    old = live.outputs()
    assert all(old.values()), "nothing to compare"
    assert fresh.outputs() == old
    assert [change["address"] for change in live.upgrade_to(new_code) if not is_harmless(change)] == []
    assert live.outputs() == old

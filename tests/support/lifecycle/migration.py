"""Runs a codemod command on many stacks at once."""

import json
import subprocess
import tempfile
from typing import NamedTuple

from support import ENVIRONMENT, read_tree, write_tree


class Migration(NamedTuple):
    files: dict  # those that codemod wrote
    blocks: int = 0
    migrated: int = 0
    left_for: tuple = ()  # the codes that the report gives for blocks it left
    notes: frozenset = frozenset()  # the codes and causes of all that the report says about this stack
    crash: str = ""


def migrate(command, options, stacks, parent):
    """Takes {name: Stack} and returns {name: Migration}."""
    with tempfile.TemporaryDirectory(dir=parent) as scratch:
        shown = {
            name: {path: text for path, text in stack.files().items() if path.startswith(stack.library)}
            for name, stack in stacks.items()
        }
        homes = {name: write_tree(f"{scratch}/{name}", files) for name, files in shown.items()}
        arguments = [*command, "apply", "--format", "json", "--jobs", "1", *options, "."]
        done = subprocess.run(arguments, cwd=scratch, env=ENVIRONMENT, capture_output=True, text=True)
        if done.returncode in (0, 1) and "Traceback" not in done.stderr:
            report = json.loads(done.stdout)
            return {name: _migration(report, name, shown[name], homes[name]) for name in stacks}
    if len(stacks) == 1:
        return {name: Migration({}, crash=(done.stderr or done.stdout).strip()[-600:]) for name in stacks}
    items = list(stacks.items())
    return migrate(command, options, dict(items[::2]), parent) | migrate(command, options, dict(items[1::2]), parent)


def _migration(report, name, before, home):
    blocks = [block for block in report["blocks"] if block["path"].startswith(f"{name}/")]
    left = {(block["path"], block["address"]) for block in blocks if block["status"] != "migrated"}
    codes = {finding["code"] for finding in report["findings"] if (finding["path"], finding["address"]) in left}
    findings = [item for item in report["findings"] if (item["path"] or "").startswith(f"{name}/")]
    notes = frozenset(item[key] for item in findings for key in ("code", "cause"))
    after = {path: content.decode() for path, content in read_tree(home).items()}
    written = {path: after.get(path, "") for path in before | after if after.get(path) != before.get(path)}
    return Migration(written, len(blocks), len(blocks) - len(left), tuple(sorted(codes)), notes)

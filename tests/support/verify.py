"""Runs `codemod verify` with the toolchain's providers, on many small modules at a time."""

import json
import subprocess
from pathlib import Path

from support import codemod


def mirror_settings(folder, plugins):
    """The environment of a user whose CLI configuration names a provider mirror."""
    config = Path(folder, "terraformrc")
    config.write_text(f'provider_installation {{\n  filesystem_mirror {{\n    path = "{plugins}"\n  }}\n}}\n')
    return {"TF_CLI_CONFIG_FILE": str(config)}


def verify(folder, engine, *arguments, env=None):
    settings = mirror_settings(Path(folder).parent, engine.toolchain / "with-template")
    return codemod(folder, "verify", "--engine", engine.binary, *arguments, env=settings | (env or {}))


def verdicts(done):
    """{(module, address): "result: detail"} from a report in JSON."""
    report = json.loads(done.stdout)
    found = report["verdicts"] + [edit | {"result": "edited"} for edit in report.get("other_edits", [])]
    return {(v["module"], v["address"]): f"{v['result']}: {v['detail']}" for v in found}


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)


def commit_all(folder):
    git(folder, "init", "--quiet")
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--message", "Old code")


def edit(path, old, new):
    text = path.read_bytes().decode()
    assert old in text, text
    path.write_bytes(text.replace(old, new).encode())


def template_file(variables="", *, before="", inside="", reader="data.template_file.t.rendered"):
    """A module whose one block renders t.tpl."""
    return f"""{before}
data "template_file" "t" {{
  {inside}
  template = file("${{path.module}}/t.tpl")
  vars     = {{ {variables} }}
}}

output "text" {{
  value = {reader}
}}
"""

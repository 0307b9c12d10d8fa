"""A repository with applied state, on a machine that then loses the template provider."""

import hashlib
import json
import subprocess
from pathlib import Path

from support import ENVIRONMENT, codemod, write_tree

SECRET = "hunter2"
BOOT = {
    "boot.tpl": "#!/bin/sh\nport=${port} ${token}\n",
    "main.tf": f"""\
data "template_file" "boot" {{
  template = file("${{path.module}}/boot.tpl")
  vars     = {{ port = 80, token = "{SECRET}" }}
}}
resource "terraform_data" "server" {{
  triggers_replace = data.template_file.boot.rendered
}}
""",
}
IGNORED = ".terraform/\n.terragrunt-cache/\n*.tfstate*\nout/\n"


def under(folder, files):
    return {f"{folder}/{name}": text for name, text in files.items()}


def checksums(*folders):
    files = (path for folder in folders for path in Path(folder).rglob("*") if path.is_file())
    return {path: hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


class Stack:
    def __init__(self, engine, tmp_path):
        self.engine, self.outside = engine, tmp_path
        self.top, self.temporary = tmp_path / "the repository", tmp_path / "tmp"
        self.temporary.mkdir()
        self.more_providers, self.cli_config = [], ""
        self.env = {
            "PATH": f"{engine.toolchain / 'bin'}:{ENVIRONMENT['PATH']}",
            "TG_TF_PATH": engine.binary,
            "XDG_STATE_HOME": str(tmp_path / "backups"),
            "GIT_CONFIG_GLOBAL": "/dev/null",
        }
        self.write({".gitignore": IGNORED})
        self.git("init", "-qb", "main")

    def providers(self, folder):
        folders = [folder, *self.more_providers]
        mirrors = "".join(f'  filesystem_mirror {{ path = "{self.engine.toolchain / name}" }}\n' for name in folders)
        path = self.outside / f"{folder}.tfrc"
        path.write_text(f"provider_installation {{\n{mirrors}}}\n{self.cli_config}")
        return {"TF_CLI_CONFIG_FILE": str(path)}

    def write(self, files):
        write_tree(self.top, files)

    def edit(self, name, old, new):
        text = (self.top / name).read_text()
        assert old in text
        self.write({name: text.replace(old, new)})

    def run(self, *command, folder=".", providers="with-template"):
        env = ENVIRONMENT | self.providers(providers) | self.env
        done = subprocess.run(command, cwd=self.top / folder, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-2000:] + done.stderr
        return done.stdout

    def git(self, *arguments):
        return self.run("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", *arguments)

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-qm", "change")

    def tf(self, *arguments, **where):
        return self.run(self.engine.binary, *arguments, **where)

    def up(self, files=None, *arguments, folder="."):
        self.write(files or {})
        self.tf("init", folder=folder)
        self.tf("apply", "-auto-approve", *arguments, folder=folder)
        self.commit()

    def environment(self):
        return self.providers("without-template") | self.env | {"TMPDIR": str(self.temporary)}

    def codemod(self, *arguments, status=0, env=None):
        done = codemod(self.top, *arguments, env=self.environment() | (env or {}))
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr * bool(status == 2 and "json" not in arguments)

    def live(self, command, *arguments, status=0, env=None):
        output = self.codemod(command, "--engine", self.engine.binary, *arguments, status=status, env=env)
        assert SECRET not in output
        assert not [path for path in self.temporary.iterdir() if path.name.startswith("codemod")]
        return output

    def rehearse(self, *arguments, status=0, env=None):
        """The records of the JSON report. Nothing in the repository may change."""
        before = checksums(self.top)
        report = json.loads(self.live("rehearse", "--format", "json", *arguments, status=status, env=env))
        assert checksums(self.top) == before
        return report["workspaces"]

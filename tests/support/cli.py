"""Small modules and a real pseudo-terminal, for the tests of the command line."""

import os
import re
import shlex
import subprocess
import sys

from pexpect.fdpexpect import fdspawn

from support import ENVIRONMENT, warm, write_tree

REQUIREMENT = """\
terraform {
  required_providers {
    template = {
      source = "hashicorp/template"
    }
  }
}
"""
BY_HAND = """\
resource "template_file" "token" {
  template = "x"

  provisioner "local-exec" {
    command = "true"
  }
}
"""
UNSAFE = """\
terraform {
  required_version = "~> 1.5.0"
}

variable "script" {}

data "template_file" "wrapped" {
  template = "#!/bin/sh\\n${var.script}"
}
"""
RAISES_FLOOR = """\
terraform {
  required_version = ">= 1.0"
}

variable "text" {}

data "template_file" "given" {
  template = var.text
}
"""


def block(name, template="greeting.tpl"):
    return f"""\
data "template_file" "{name}" {{
  template = file("${{path.module}}/{template}")
  vars = {{
    name = "{name}"
  }}
}}
"""


def module(folder, *names):
    """Blocks that migrate by default, each with an output in another file, and the provider's requirement."""
    outputs = (f'output "{name}" {{\n  value = data.template_file.{name}.rendered\n}}\n' for name in names)
    files = {"main.tf": "\n".join(map(block, names)), "outputs.tf": "\n".join(outputs)}
    return write_tree(folder, files | {"versions.tf": REQUIREMENT, "greeting.tpl": "hello ${name}\n"})


def mixed(folder):
    """One block of each kind, with those that need a person first in the order of paths."""
    module(folder / "plain", "boot")
    return write_tree(folder, {"a/main.tf": BY_HAND, "b/main.tf": UNSAFE, "floor/main.tf": RAISES_FLOOR})


def without_escapes(text):
    return re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", text).replace("\r\n", "\n")


class Terminal:
    """codemod on a pseudo-terminal. `arguments` may redirect: then a shell reads them and starts a new interpreter."""

    def __init__(self, folder, arguments, *, columns=100, program=("-m", "codemod"), **env):
        import termios

        environment = {name: value for name, value in ENVIRONMENT.items() if name != "NO_COLOR"}
        settings = {"cwd": folder, "env": environment | {"TERM": "xterm"} | env}
        ours, theirs = os.openpty()
        termios.tcsetwinsize(ours, (40, columns))
        if {"<", ">"} & set(arguments):
            command = f"exec {shlex.join([sys.executable, *program])} {arguments}"
            streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
            self._process = subprocess.Popen(command, shell=True, preexec_fn=warm.lead_a_session, **streams, **settings)
        else:
            self._process = warm.Process([*program, *arguments.split()], streams=[theirs] * 3, **settings)
        os.close(theirs)
        self.child = fdspawn(ours, encoding="utf-8", timeout=120)
        self.child.delayafterread = None

    def question(self):
        """Waits for the next question, and returns all that was shown since the last one."""
        self.child.expect_exact("[q]uit:")
        return self.child.before

    def answer(self, *answers):
        shown = []
        for answer in answers:
            shown.append(without_escapes(self.question()))
            self.child.sendline(answer)
        return shown

    def finish(self):
        """The exit code and the rest of the output."""
        output = self.child.read()
        code = self._process.wait()
        self.child.close()
        assert "Traceback" not in output, output
        return code, output

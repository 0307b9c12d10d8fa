"""Helpers that the tests share: trees of files, the command line, and the real engines."""

import json
import os
import subprocess
import sys
from pathlib import Path

from support import warm

ROOT = Path(__file__).resolve().parents[2]
ENVIRONMENT = {**os.environ, "CHECKPOINT_DISABLE": "1", "TF_CLI_CONFIG_FILE": os.devnull, "TF_INPUT": "0"}
_READ_AT_START = ("PYTHON", "LANG", "LC_")


def write_tree(root, files):
    """Writes {relative path: text or bytes}, with line ends as given."""
    for name, content in files.items():
        path = Path(root, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return Path(root)


def read_tree(root):
    """{relative path: bytes} of everything but git's and Terraform's own files."""
    own, found = (".git", ".terraform"), {}
    for folder, inner, names in os.walk(root):
        inner[:] = [name for name in inner if name not in own]
        for name in names:
            if name not in own and not name.startswith("terraform.tfstate") and (path := Path(folder, name)).is_file():
                found[path.relative_to(root).as_posix()] = path.read_bytes()
    return dict(sorted(found.items()))


def python(folder, *arguments, env=None, cold=False, fork=True, **keywords):
    """Runs `python -m ...` or `python -c ...`. Output is text, with line ends and stray bytes kept.

    It runs in the warm server, unless `cold`, a setting of Python or a keyword calls for a new interpreter.
    """
    words, settings = list(map(str, arguments)), {"cwd": folder, "env": ENVIRONMENT | (env or {}), **keywords}
    cold = cold or not hasattr(os, "fork")
    if cold or keywords.keys() - {"input", "timeout"} or any(name.startswith(_READ_AT_START) for name in env or ()):
        done = subprocess.run([sys.executable, *words], capture_output=True, **settings)
    else:
        done = warm.run(words, fork=fork, **settings)
    done.stdout, done.stderr = (stream.decode(errors="surrogateescape") for stream in (done.stdout, done.stderr))
    return done


def codemod(folder, *arguments, **keywords):
    """Runs the real command, as `python` does. Only one that runs Terraform needs a process of its own."""
    fork = not {"verify", "--verify", "--vendor", "--raise-pins", "audit", "rehearse", "state"}.isdisjoint(
        map(str, arguments)
    )
    done = python(folder, "-m", "codemod", *arguments, fork=fork, **keywords)
    assert "Traceback" not in done.stderr, done.stderr
    assert "Error: a fault in codemod" not in done.stderr, done.stderr
    return done


class Engine:
    """A real terraform or tofu, with local providers only."""

    def __init__(self, toolchain, binary):
        self.toolchain, self.binary = toolchain, str(toolchain / binary)

    def run(self, folder, command, *arguments, check=True):
        flags = [] if command in ("state", "workspace") else ["-no-color"]
        done = subprocess.run(
            [self.binary, command, *flags, *map(str, arguments)],
            cwd=folder,
            env=ENVIRONMENT,
            capture_output=True,
            text=True,
        )
        assert not check or done.returncode == 0, done.stdout[-2000:] + done.stderr
        return done

    def init(self, folder, *, template=True, check=True):
        plugins = self.toolchain / ("with-template" if template else "without-template")
        return self.run(folder, "init", f"-plugin-dir={plugins}", check=check)

    def apply(self, folder, *arguments, template=True):
        """Initialises, applies, and returns the outputs' values."""
        self.init(folder, template=template)
        self.run(folder, "apply", "-auto-approve", *arguments)
        return self.outputs(folder)

    def outputs(self, folder):
        state = json.loads(Path(folder, "terraform.tfstate").read_text())
        return {name: output["value"] for name, output in state["outputs"].items()}

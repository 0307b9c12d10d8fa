"""Remotes, a stand-in gh and a loopback server for the tests of `codemod bulk`."""

import base64
import json
import os
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from support import codemod, write_tree

BRANCH = "codemod/remove-template-provider"
SIMPLE = {
    "main.tf": """data "template_file" "boot" {
  template = file("${path.module}/boot.tpl")
  vars = {
    port = 80
  }
}

output "boot" {
  value = data.template_file.boot.rendered
}
""",
    "boot.tpl": "listen ${port}\n",
}
CLEAN = {"main.tf": 'output "a" {\n  value = 1\n}\n'}
STUCK = {
    "stuck/main.tf": """resource "template_file" "token" {
  template = "x"

  provisioner "local-exec" {
    command = "true"
  }
}
"""
}
TWO_MODULES = {f"{folder}/{name}": text for folder in ("a", "b") for name, text in SIMPLE.items()}

QUICK_GIT = "[maintenance]\nauto = false\n[receive]\nautogc = false\n[core]\nfsync = none\n[pack]\nthreads = 1\n"

# It takes only flags and fields that the help of `gh pr list`, `create` and `comment` names.
GH = """
import argparse, json, os, subprocess, sys, time

parser = argparse.ArgumentParser(allow_abbrev=False)
commands = parser.add_subparsers(required=True).add_parser("pr").add_subparsers(dest="command", required=True)
listing, create, comment = (commands.add_parser(name, allow_abbrev=False) for name in ("list", "create", "comment"))
comment.add_argument("url")
comment.add_argument("--body-file", required=True)
listing.add_argument("--head")
listing.add_argument("--state", choices=["open", "closed", "merged", "all"], default="open")
listing.add_argument("--json", required=True)
create.add_argument("--draft", action="store_true")
for flag in ("--base", "--head", "--title", "--body-file"):
    create.add_argument(flag, required=True)
given = parser.parse_args()
path = os.path.join(os.path.dirname(__file__), "github.json")
hub = json.load(open(path))
origin = subprocess.check_output(["git", "config", "remote.origin.url"], text=True).strip()
refusal = None
if given.command == "list":
    found = [p for p in hub["pulls"] if (p["origin"], p["head"]) == (origin, given.head)]
    found = [p for p in found if given.state in ("all", p["state"].lower())]
    print(json.dumps([{name: p[name] for name in given.json.split(",")} for p in found]))
elif given.command == "comment":
    [pull] = [p for p in hub["pulls"] if p["url"] == given.url]
    pull.setdefault("comments", []).append(open(given.body_file, encoding="utf-8").read())
elif hub["refusals"]:
    refusal = hub["refusals"].pop(0)
else:
    subprocess.run(["git", "ls-remote", "--exit-code", "origin", given.head], check=True, capture_output=True)
    url = f"https://example.com/pull/{len(hub['pulls']) + 1}"
    pull = {"origin": origin, "url": url, "state": "OPEN", "isCrossRepository": False}
    hub["pulls"].append(vars(given) | pull | {"body": open(given.body_file, encoding="utf-8").read()})
    print(url)
json.dump(hub, open(path, "w"))
sys.exit(refusal)
"""


class Site:
    """A folder with remotes, a list, a work folder and a git configuration of its own."""

    def __init__(self, root):
        self.root, self.work = root, root / "work"
        self.config = root / "gitconfig"
        self.config.write_text("[user]\nname = Tester\nemail = tester@example.com\n" + QUICK_GIT)
        self.script("bin/gh", f"#!{sys.executable} -S{GH}")
        self.set_hub(pulls=[], refusals=[])
        self.env = {
            "GIT_CONFIG_COUNT": "0",
            "GIT_CONFIG_GLOBAL": str(self.config),
            "GIT_CONFIG_NOSYSTEM": "1",
            "PATH": f"{root / 'bin'}{os.pathsep}{os.environ['PATH']}",
            "no_proxy": "127.0.0.1",
        }

    def script(self, name, text):
        path = write_tree(self.root, {name: text}) / name
        path.chmod(0o755)
        return path

    def git(self, folder, *arguments):
        done = subprocess.run(["git", "-C", folder, *arguments], env=os.environ | self.env, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode().strip()

    def remote(self, name, files, branch="main"):
        """A bare repository. `checkout(remote)` is the one that it was pushed from."""
        remote = self.root / "remotes" / f"{name}.git"
        self.git(self.root, "init", "--bare", f"--initial-branch={branch}", remote)
        self.git(self.root, "init", f"--initial-branch={branch}", self.checkout(remote))
        self.git(self.checkout(remote), "remote", "add", "origin", remote)
        self.commit(remote, files)
        return remote

    def checkout(self, remote):
        return self.root / "checkouts" / remote.relative_to(self.root / "remotes").with_suffix("")

    def commit(self, remote, files, push="HEAD"):
        checkout = write_tree(self.checkout(remote), files)
        self.git(checkout, "add", "--all")
        self.git(checkout, "commit", "--message=Work")
        if push:
            self.git(checkout, "push", "origin", push)

    def release(self, remote, tag, files=None):
        """Tags the default branch, after a commit of `files` or else a merge of codemod's branch."""
        checkout = self.checkout(remote)
        if files:
            self.commit(remote, files)
        elif BRANCH in self.branches(remote):
            self.git(checkout, "pull", "--no-rebase", "--no-edit", "origin", BRANCH)
        self.git(checkout, "tag", "--annotate", "--message=Release", tag)
        self.git(checkout, "push", "origin", "HEAD", tag)

    def branches(self, repository):
        listing = self.git(repository, "for-each-ref", "--format=%(refname:short) %(objectname)", "refs/heads")
        return dict(line.split() for line in listing.splitlines())

    def list(self, *lines):
        (self.root / "repos.txt").write_text("".join(f"{line}\n" for line in lines))

    def bulk(self, *arguments, env=None, expect=0):
        options = "--workdir", "work", "--pr-interval", "0"
        done = codemod(self.root, "bulk", "repos.txt", *options, *arguments, env=self.env | (env or {}), timeout=120)
        assert done.returncode == expect, done.stdout + done.stderr
        return done

    @property
    def report(self):
        return json.loads((self.work / "report.json").read_text())

    @property
    def rows(self):
        return self.report["repositories"]

    @property
    def statuses(self):
        return [row["status"] for row in self.rows]

    def clone(self, index=0):
        return self.work / "clones" / Path(self.rows[index]["patch"]).stem

    def markdown(self, index=0):
        return (self.work / self.rows[index]["markdown"]).read_text()

    def patch(self, index=0):
        return (self.work / self.rows[index]["patch"]).read_bytes().decode()

    @property
    def hub(self):
        return json.loads((self.root / "bin/github.json").read_text())

    def set_hub(self, **values):
        path = self.root / "bin/github.json"
        path.write_text(json.dumps((self.hub if path.exists() else {}) | values))


@contextmanager
def password_server(folder, login):
    """Serves bare repositories as plain files, to those who give `login`."""

    class Handler(SimpleHTTPRequestHandler):
        def __init__(self, *arguments):
            super().__init__(*arguments, directory=folder)

        def do_GET(self):
            if self.headers["Authorization"] == "Basic " + base64.b64encode(login.encode()).decode():
                super().do_GET()
                return
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="git"')
            self.end_headers()

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)

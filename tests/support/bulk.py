"""Remotes, a stand-in gh and a loopback server for the tests of `codemod bulk`."""

import ast
import base64
import json
import os
import shutil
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
# Importing argparse, json and subprocess would take longer than the run that calls it.
GH = """
import posix, sys

group, command, *words = sys.argv[1:]
assert group == "pr"
required, given = {
    "list": ({"--json"}, {"head": None, "state": "open"}),
    "create": ({"--base", "--head", "--title", "--body-file"}, {"draft": False}),
    "comment": ({"--body-file"}, {}),
}[command]
assert required <= set(words), words
url = words.pop(0) if command == "comment" else None
while words:
    flag = words.pop(0)
    assert flag in required | {f"--{name}" for name in given}, flag
    given[flag[2:]] = flag == "--draft" or words.pop(0)
body = "body-file" in given and open(given["body-file"], encoding="utf-8").read()
path = __file__.removesuffix("gh") + "hub"
hub = eval(open(path).read())
[origin] = [line.partition("=")[2].strip() for line in open(".git/config") if line.split()[:1] == ["url"]]
refusal = None
if command == "list":
    assert given["state"] in ("open", "closed", "merged", "all")
    found = [p for p in hub["pulls"] if (p["origin"], p["head"]) == (origin, given["head"])]
    found = [p for p in found if given["state"] in ("all", p["state"].lower())]
    found = [{name: p[name] for name in given["json"].split(",")} for p in found]
    print(found and __import__("json").dumps(found))
elif command == "comment":
    [pull] = [p for p in hub["pulls"] if p["url"] == url]
    pull.setdefault("comments", []).append(body)
elif hub["refusals"]:
    refusal = hub["refusals"].pop(0)
else:
    assert posix.system(f"exec git ls-remote --exit-code origin '{given['head']}' >/dev/null") == 0
    url = f"https://example.com/pull/{len(hub['pulls']) + 1}"
    pull = {"origin": origin, "url": url, "state": "OPEN", "isCrossRepository": False}
    hub["pulls"].append(given | pull | {"body": body})
    print(url)
if command != "list":  # several of those run at once
    open(path, "w").write(ascii(hub))
sys.exit(refusal)
"""
BLOCKER = """
import fcntl, time
held = open(%r, "w")
fcntl.flock(held, fcntl.LOCK_EX)
print(1, file=held, flush=True)
time.sleep(300)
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
        checkout = self.checkout(remote)
        origin = f'[remote "origin"]\nurl = "{remote}"\nfetch = +refs/heads/*:refs/remotes/origin/*\n'
        own = write_tree(checkout / ".git", {"HEAD": f"ref: refs/heads/{branch}\n", "config": origin})
        for folder in ("objects", "refs"):
            (own / folder).mkdir()
        write_tree(remote, {"HEAD": f"ref: refs/heads/{branch}\n", "config": "[core]\nbare = true\n"})
        self.commit(remote, files)
        return remote

    def checkout(self, remote):
        return self.root / "checkouts" / remote.relative_to(self.root / "remotes").with_suffix("")

    def commit(self, remote, files, push="HEAD"):
        checkout = write_tree(self.checkout(remote), files)
        self.git(checkout, "add", "--all")
        self.git(checkout, "commit", "--message=Work")
        if push == "HEAD":
            self._publish(remote)
        elif push:
            self.git(checkout, "push", "origin", push)

    def release(self, remote, tag, files=None):
        """Tags the default branch, after a commit of `files` or else a merge of codemod's branch."""
        checkout = self.checkout(remote)
        if files:
            self.commit(remote, files, push=None)
        elif BRANCH in self.branches(remote):
            self.git(checkout, "pull", "--no-rebase", "--no-edit", "origin", BRANCH)
        self.git(checkout, "tag", "--annotate", "--message=Release", tag)
        self._publish(remote, f"refs/tags/{tag}")

    def _publish(self, remote, *refs):
        """Leaves what a push of HEAD and `refs` would, without the five processes that it takes."""
        own = self.checkout(remote) / ".git"
        branch = (own / "HEAD").read_text().split()[1]
        objects = [path.relative_to(own) for path in own.glob("objects/*/*")]
        new = [name for name in objects if not (remote / name).exists()]
        write_tree(remote, {name: (own / name).read_bytes() for name in (*new, branch, *refs)})
        write_tree(own, {branch.replace("heads", "remotes/origin", 1): (own / branch).read_bytes()})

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

    def bulk_with_one_that_hangs(self, *arguments):
        """ssh never answers. Returns the run and its limit, which is short unless the machine is too busy for that."""
        ssh = {"GIT_SSH_COMMAND": str(self.blocker("ssh")), "GIT_SSH_VARIANT": "ssh"}
        for seconds in (0.4, 8):
            shutil.rmtree(self.work, ignore_errors=True)
            done = self.bulk("--timeout", seconds, *arguments, env=ssh, expect=1)
            if self.blocker_has_started() and sum("timed out" in (row["error"] or "") for row in self.rows) == 1:
                break
        return done, seconds

    def blocker(self, name):
        """A script that holds a lock for as long as it lives, which is until it is killed."""
        return self.script(name, f"#!{sys.executable} -S{BLOCKER % str(self.root / 'alive')}")

    def blocker_has_started(self):
        return (self.root / "alive").exists() and (self.root / "alive").read_text()

    def blocker_has_ended(self):
        import fcntl

        with open(self.root / "alive") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return False
        return True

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
        return ast.literal_eval((self.root / "bin/hub").read_text())

    def set_hub(self, **values):
        path = self.root / "bin/hub"
        path.write_text(ascii((self.hub if path.exists() else {}) | values))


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

"""A module registry on 127.0.0.1 that Terraform and OpenTofu accept, and git repositories to publish in it."""

import io
import json
import os
import subprocess
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HOST = "registry.example.com"
_AUTHOR = ("-c", "user.name=test", "-c", "user.email=test@example.com")


def git(folder, *arguments):
    env = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
    done = subprocess.run(["git", *_AUTHOR, *arguments], cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def library(folder, releases):
    """A git repository with a commit for each tag. Each lays its files over the last; None deletes one."""
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "--quiet", "--initial-branch=main")
    for tag, files in releases.items():
        for name, content in files.items():
            path = folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            else:
                path.write_bytes(content if isinstance(content, bytes) else content.encode())
        git(folder, "add", "--all")
        git(folder, "commit", "--quiet", "--allow-empty", f"--message=Release {tag}")
        git(folder, "tag", tag)
    return f"git::{folder.as_uri()}"


class Registry(ThreadingHTTPServer):
    """Use it in a `with` block, and add `cli_config()` to the file that TF_CLI_CONFIG_FILE names."""

    def __init__(self, token=""):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.token, self.requests = token, []
        self.locations = {}  # by NAMESPACE/NAME/SYSTEM, then by version
        self.archives = {}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def publish(self, module, version, files):
        """As an archive, like a private registry."""
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w:gz") as archive:
            for name, text in files.items():
                entry = tarfile.TarInfo(name)
                entry.size = len(text.encode())
                archive.addfile(entry, io.BytesIO(text.encode()))
        path = f"/archives/{module}/{version}.tar.gz"
        self.archives[path] = packed.getvalue()
        self.locations.setdefault(module, {})[version] = path

    def publish_tags(self, module, repository):
        """Each tag such as v1.2.3 of a git repository, like the public registry."""
        for tag in git(repository, "tag", "--list", "*[0-9].[0-9]*.[0-9]*").split():
            self.locations.setdefault(module, {})[tag.removeprefix("v")] = f"git::{repository.as_uri()}?ref={tag}"

    def cli_config(self, hosts=(HOST, "registry.terraform.io", "registry.opentofu.org"), with_token=True):
        """Sends these hosts here, so that nothing asks the real ones."""
        url = f"http://127.0.0.1:{self.server_port}/v1/modules/"
        text = "".join(f'host "{host}" {{\n  services = {{ "modules.v1" = "{url}" }}\n}}\n' for host in hosts)
        if self.token and with_token:
            text += "".join(f'credentials "{host}" {{\n  token = "{self.token}"\n}}\n' for host in hosts)
        return text


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        registry, path = self.server, self.path.partition("?")[0]
        registry.requests.append(path)
        parts = path.removeprefix("/v1/modules/").split("/")
        versions, rest = registry.locations.get("/".join(parts[:3]), {}), parts[3:]
        if path in registry.archives:
            self.answer(200, registry.archives[path])
        elif registry.token and self.headers["Authorization"] != f"Bearer {registry.token}":
            self.answer(401)
        elif versions and rest == ["versions"]:
            self.answer(200, json.dumps({"modules": [{"versions": [{"version": v} for v in versions]}]}).encode())
        elif rest[1:] == ["download"] and rest[0] in versions:
            self.answer(204, location=versions[rest[0]])
        else:
            self.answer(404)

    do_HEAD = do_GET

    def answer(self, status, body=b"", location=None):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        if location:
            self.send_header("X-Terraform-Get", location)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass

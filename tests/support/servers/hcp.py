"""As much of HCP Terraform's API as `init`, `state` and a local plan call, on 127.0.0.1."""

import base64
import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit


@dataclass
class Workspace:
    state: bytes = b""
    tags: tuple = ("web",)
    version: str = "1.15.5"
    mode: str = "remote"  # of execution. With "local" the engine plans here, and checks no version


class Hcp(ThreadingHTTPServer):
    """The organization acme on the host localhost. `writes` has each request that is no GET."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.workspaces, self.writes = f"http://127.0.0.1:{self.server_port}", {}, []

    @property
    def cli_config(self):
        """With this the engine asks no one where the API is."""
        return f"""\
host "localhost" {{
  services = {{
    "tfe.v2"   = "{self.url}/api/"
    "tfe.v2.1" = "{self.url}/api/"
    "state.v2" = "{self.url}/api/"
  }}
}}
credentials "localhost" {{
  token = "made-up"
}}
"""

    def answer(self, method, path, query, sent):
        """The `data` of the reply, or the bytes of a state. Raises KeyError for what is not there."""
        match method, *path:
            case "GET", "api", "ping":
                return b""
            case "GET", "states", name:
                return self.workspaces[name].state
            case "GET", "api", "organizations", "acme", "entitlement-set":
                return {"type": "entitlement-sets", "id": "acme", "attributes": {"operations": True}}
            case "GET", "api", "organizations", "acme", "workspaces":
                tags = {tag for listed in query.get("search[tags]", []) for tag in listed.split(",")}
                return [self._workspace(name) for name, one in self.workspaces.items() if tags <= set(one.tags)]
            case "POST", "api", "organizations", "acme", "workspaces":
                self.workspaces[sent["name"]] = Workspace()
                return self._workspace(sent["name"])
            case ("GET", "api", "organizations", "acme", "workspaces", name) | (_, "api", "workspaces", name):
                return self._workspace(name.removeprefix("ws-"))
            case "POST", "api", "workspaces", name, "actions", _:
                return self._workspace(name.removeprefix("ws-"))
            case "GET", "api", "workspaces", name, "current-state-version":
                return self._state_version(name.removeprefix("ws-"))
            case "POST", "api", "workspaces", name, "state-versions":
                if "state" in sent:  # otherwise it is uploaded next
                    self.workspaces[name.removeprefix("ws-")].state = base64.b64decode(sent["state"])
                return self._state_version(name.removeprefix("ws-"))
            case "GET", "api", "state-versions", name:
                return self._state_version(name.removeprefix("sv-"))
            case "PUT", "states", name:
                self.workspaces[name].state = sent
                return b""
            case "PUT", "json-states":
                return b""
        raise KeyError(path)

    def _workspace(self, name):
        one = self.workspaces[name]
        attributes = {
            "name": name,
            "terraform-version": one.version,
            "execution-mode": one.mode,
            "operations": one.mode == "remote",
            "tag-names": one.tags,
        }
        return {"type": "workspaces", "id": f"ws-{name}", "attributes": attributes}

    def _state_version(self, name):
        if not self.workspaces[name].state:
            raise KeyError(name)
        attributes = {
            "hosted-state-download-url": f"{self.url}/states/{name}",
            "hosted-state-upload-url": f"{self.url}/states/{name}",
            "hosted-json-state-upload-url": f"{self.url}/json-states",
        }
        return {"type": "state-versions", "id": f"sv-{name}", "attributes": attributes}


class _Handler(BaseHTTPRequestHandler):
    def serve(self):
        url, sent = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.command != "GET":
            self.server.writes.append(f"{self.command} {url.path}")
        if self.command == "POST":
            sent = json.loads(sent or "{}").get("data", {}).get("attributes", {})
        try:
            status, reply = 200, self.server.answer(self.command, url.path.split("/")[1:], parse_qs(url.query), sent)
        except KeyError:
            status, reply = 404, b"{}"
        if not isinstance(reply, bytes):
            reply = json.dumps({"data": reply, "meta": {"pagination": {"current-page": 1, "total-pages": 1}}}).encode()
        self.send_response(status)
        self.send_header("TFP-API-Version", "2.6")
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    do_GET = do_POST = do_PATCH = do_PUT = serve

    def log_message(self, *arguments):
        pass


@contextmanager
def mock_hcp():
    with Hcp() as server:
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()

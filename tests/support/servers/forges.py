"""A real Gitea, and mocks of GitHub's and GitLab's APIs for the real gh and glab. All listen on 127.0.0.1."""

import json
import os
import re
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib import request
from urllib.parse import parse_qs, unquote, urlsplit

from support import write_tree
from support.bulk import eventually
from support.servers import free_port

GITEA_SETTINGS = """
RUN_MODE = prod
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[service]
REQUIRE_SIGNIN_VIEW = true
[repository]
DEFAULT_BRANCH = main
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[indexer]
ISSUE_INDEXER_TYPE = db
[actions]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Error
"""
_direct = request.build_opener(request.ProxyHandler({}))


class Gitea:
    def __init__(self, port, token):
        self.host, self.token = f"127.0.0.1:{port}", token

    def api(self, path, fields=None, method=None):
        headers = {"Authorization": f"token {self.token}", "Content-Type": "application/json"}
        body = json.dumps(fields).encode() if fields else None
        with _direct.open(request.Request(f"http://{self.host}/api/v1/{path}", body, headers, method=method)) as answer:
            return json.loads(answer.read() or "null")

    def answers(self, *call):
        """Gitea is busy for a moment after it starts, and after each push."""
        with suppress(OSError):
            self.api(*call)
            return True
        return False

    def url(self, name, *, with_token=False):
        login = f"acme:{self.token}@" if with_token else ""
        return f"http://{login}{self.host}/acme/{name}.git"

    def pulls(self, name):
        return sorted(self.api(f"repos/acme/{name}/pulls?state=all"), key=lambda pull: pull["number"])


@contextmanager
def running_gitea(programs, folder):
    port = free_port()
    write_tree(folder, {"custom/conf/app.ini": GITEA_SETTINGS.format(port=port)})
    env = {"HOME": str(folder), "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
    command = [programs / "gitea", "--work-path", folder]
    user = "--username acme --password unused-password --email acme@example.com --must-change-password=false"
    for words in ("migrate", f"admin user create {user} --access-token"):
        said = subprocess.run([*command, *words.split()], env=env, check=True, capture_output=True, text=True).stdout
    gitea = Gitea(port, re.search("[0-9a-f]{40}", said)[0])
    with subprocess.Popen([*command, "web"], env=env, stdout=subprocess.DEVNULL) as server:
        try:
            eventually(lambda: gitea.answers("version"))
            yield gitea
        finally:
            server.kill()


class Mock(ThreadingHTTPServer):
    """Keeps each request in `seen`, and the pull requests in `pulls`. A subclass gives `answer`."""

    def __init__(self, certificate=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.host, self.seen, self.pulls, self.comments = f"127.0.0.1:{self.server_port}", [], [], []
        self.redirect_to = ""
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,)).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    @property
    def tokens(self):
        return {token for _, token in self.seen if token}

    def answer(self, path, query, body):
        return None


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "null")
        token = self.headers["Private-Token"] or (self.headers["Authorization"] or "").rpartition(" ")[2]
        self.server.seen.append((self.path, token))
        answer = self.server.answer(url.path, {name: one for name, [one] in parse_qs(url.query).items()}, body)
        self.send_response(302 if self.server.redirect_to else 404 if answer is None else 200)
        self.send_header("Content-Type", "application/json")
        if self.server.redirect_to:
            self.send_header("Location", self.server.redirect_to)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_POST = do_CONNECT = do_GET

    def log_message(self, *_):
        pass


class GitHubMock(Mock):
    def answer(self, path, query, body):
        if path != "/api/graphql":
            return {"installed_version": "3.17.0"} if path == "/api/v3/meta" else None
        operation, given = re.search(r"(?:query|mutation) (\w+)", body["query"])[1], body.get("variables") or {}
        if operation == "PullRequestCreate":
            number = len(self.pulls) + 1
            url = f"https://{self.host}/{given['input']['repositoryId']}/pull/{number}"
            own = {"id": url, "url": url, "number": number, "state": "OPEN", "isCrossRepository": False}
            self.pulls.append(given["input"] | own)
            return {"data": {"createPullRequest": {"pullRequest": {"id": url, "url": url}}}}
        if operation == "CommentCreate":
            self.comments.append(given["input"]["body"])
            return {"data": {"addComment": {"commentEdge": {"node": {"url": given["input"]["subjectId"]}}}}}
        owner, name = given.get("owner"), given.get("repo") or given.get("name")
        own = [pull for pull in self.pulls if pull["repositoryId"] == f"{owner}/{name}"]
        found = [
            {field: pull[field] for field in ("id", "url", "number", "state", "isCrossRepository")}
            for pull in own
            if pull["state"] in (given.get("state") or given.get("states") or pull["state"])
        ]
        if operation == "PullRequestByNumber":
            repository = {"pullRequest": found[0]}
        elif operation.startswith("PullRequest"):
            repository = {"pullRequests": {"nodes": found}}
        else:
            repository = {"id": f"{owner}/{name}", "name": name, "owner": {"login": owner}}
        return {"data": {"repository": repository} if owner else {}}


class GitLabMock(Mock):
    def answer(self, path, query, body):
        if not (found := re.fullmatch(r"/api/v4/projects/([^/]+)/merge_requests(/[0-9]+/notes)?", path)):
            return None
        project = unquote(found[1])
        if found[2]:
            self.comments.append(body["body"])
            return body
        if body:
            url = f"http://{self.host}/{project}/-/merge_requests/{len(self.pulls) + 1}"
            own = {"web_url": url, "state": "opened", "source_project_id": project, "target_project_id": project}
            self.pulls.append(body | own)
            return self.pulls[-1]
        wanted = project, query["source_branch"]
        return [pull for pull in self.pulls if (pull["target_project_id"], pull["source_branch"]) == wanted]


def certificate(programs, folder):
    """A key and a certificate for 127.0.0.1, in one file. gh speaks only https."""
    path = folder / "loopback.pem"
    options = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=mock"
    command = [programs / "openssl", *options.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*command, "-keyout", path, "-out", path], check=True, capture_output=True)
    return path

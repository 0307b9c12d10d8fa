"""A server for the http backend, on 127.0.0.1."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class StateServer(BaseHTTPRequestHandler):
    """The http backend's protocol. The server holds `state`, `lock` and a log of `requests`."""

    def answer(self):
        server, status, reply = self.server, 200, b""
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        server.requests.append(self.command)
        if server.is_engine_only and "Python" in self.headers.get("User-Agent", ""):
            status = 403  # as with gcs or azurerm, whose stored bytes codemod does not read
        elif self.command == "GET":
            reply = server.state
        elif self.command == "POST":
            server.state = body
        elif self.command == "LOCK" and server.lock:
            status, reply = 423, server.lock
            server.refused.set()
        else:
            server.lock = body if self.command == "LOCK" else None
        self.send_response(status)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    do_GET = do_POST = do_LOCK = do_UNLOCK = answer

    def log_message(self, *arguments):
        pass


@contextmanager
def http_backend():
    with ThreadingHTTPServer(("127.0.0.1", 0), StateServer) as server:
        server.state, server.lock, server.requests, server.refused = b"", None, [], threading.Event()
        server.is_engine_only = False
        server.url = f"http://127.0.0.1:{server.server_port}/state"
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        yield server
        server.shutdown()

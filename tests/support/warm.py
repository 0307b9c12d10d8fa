"""Runs Python in a fork of a process that has loaded the package.

Each run still has its own process, folder, environment and exit code, but does not pay for starting Python, for
imports, or for compiling patterns and the page's templates. Python's own start and end are not part of it.
"""

import atexit
import gc
import os
import pickle
import pkgutil
import runpy
import signal
import socket
import subprocess
import sys
import tempfile
import traceback
from contextlib import ExitStack, suppress
from functools import cache
from importlib import import_module
from pathlib import Path

_LIBRARIES = "difflib fcntl gzip multiprocessing.popen_fork pathspec termios tomllib tree_sitter_hcl yaml".split()
_idle = []  # commands may run at the same time, so there can be several servers


def run(arguments, *, cwd, env, input=b"", timeout=None):
    """Like `subprocess.run` of Python with `capture_output`."""
    with ExitStack() as stack:
        streams = [stack.enter_context(tempfile.TemporaryFile(buffering=0)) for _ in range(3)]
        streams[0].write(input)
        streams[0].seek(0)
        code = Process(arguments, cwd=cwd, env=env, streams=[stream.fileno() for stream in streams]).wait(timeout)
        for stream in streams:
            stream.seek(0)
        return subprocess.CompletedProcess(arguments, code, streams[1].read(), streams[2].read())


class Process:
    """`arguments` are Python's: `-m MODULE ...` or `-c CODE ...`. `streams` are three file descriptors."""

    def __init__(self, arguments, *, cwd, env, streams):
        try:
            self._server = _idle.pop()
        except IndexError:
            self._server = _Server()
        os.umask(umask := os.umask(0o022))
        request = pickle.dumps((list(map(str, arguments)), os.path.abspath(cwd), dict(env), umask))
        socket.send_fds(self._server.line, [len(request).to_bytes(4)], streams)
        self._server.line.sendall(request)
        self.pid = self._server.answer()

    def send_signal(self, number):
        with suppress(ProcessLookupError):
            os.kill(self.pid, number)

    def wait(self, timeout=None):
        try:
            code = self._server.answer(timeout)
        except BaseException:
            with suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
            raise
        _idle.append(self._server)
        return code


class _Server:
    def __init__(self):
        self.line, other_end = socket.socketpair()
        with other_end:
            process = subprocess.Popen([sys.executable, "-P", __file__], stdin=other_end, start_new_session=True)
        self.pid = process.pid
        atexit.register(lambda: process.kill() or process.wait())

    def answer(self, timeout=None):
        self.line.settimeout(timeout)
        try:
            number = self.line.recv(4)
        finally:
            self.line.settimeout(None)
        assert number, "the warm process has ended"
        return int.from_bytes(number, signed=True)


def lead_a_session():
    """Ctrl-C reaches this process, though a background job ignores it, and a terminal on stderr becomes its own."""
    import fcntl
    import termios

    os.setsid()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if os.isatty(2):
        fcntl.ioctl(2, termios.TIOCSCTTY, 0)


def _load():
    import codemod
    from codemod.bulk.describe import install_step
    from codemod.migration.plan import Plan
    from codemod.project.options import Options
    from codemod.report import page

    for name in (*(module.name for module in pkgutil.walk_packages(codemod.__path__, "codemod.")), *_LIBRARIES):
        if name != "codemod.__main__":
            import_module(name)
    install_step()
    page._template = cache(page._template)
    for part in Path(page.__file__).parent.glob("*.html"):
        page._template().environment.get_template(part.name)
    # Planning once compiles the patterns that are made on first use. No test runs in this folder.
    with suppress(Exception):  # the test of the case will show it
        list(Plan([str(Path(__file__).parents[2] / "golden")], Options(jobs=1)))


def _serve():
    line = socket.socket(fileno=os.dup(0))
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    sys.dont_write_bytecode = False  # the cache also serves the tests that start a new interpreter
    gc.disable()
    _load()
    gc.collect()
    gc.freeze()
    gc.enable()
    while (message := socket.recv_fds(line, 4, 3))[0]:
        size, streams, *_ = message
        request = pickle.loads(line.recv(int.from_bytes(size), socket.MSG_WAITALL))
        if (child := os.fork()) == 0:
            line.close()
            _become(streams, *request)
        for stream in streams:
            os.close(stream)
        line.sendall(child.to_bytes(4))
        line.sendall(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]).to_bytes(4, signed=True))


def _reopened(stream):
    """A stream remembers what kind of file it was opened on."""
    buffering = 1 if stream is sys.stderr else -1
    return open(stream.fileno(), stream.mode, buffering, stream.encoding, stream.errors, "\n", closefd=False)


def _become(streams, arguments, cwd, env, umask):
    code = 1
    try:
        for descriptor, stream in enumerate(streams):
            os.dup2(stream, descriptor)
            os.close(stream)
        sys.stdin, sys.stdout, sys.stderr = map(_reopened, (sys.stdin, sys.stdout, sys.stderr))
        lead_a_session()
        os.chdir(cwd)
        os.umask(umask)
        for name in os.environ.keys() - env.keys():
            del os.environ[name]
        os.environ.update(env.items() - os.environ.items())
        tempfile.tempdir = None
        kind, program, *sys.argv[1:] = arguments
        if kind == "-m":
            runpy.run_module(program, run_name="__main__")
        else:
            exec(program, {"__name__": "__main__"})
        code = 0
    except SystemExit as stop:
        code = stop.code or 0
    except BaseException:
        traceback.print_exc()
    finally:
        try:
            atexit._run_exitfuncs()
            sys.stdout.flush()
            sys.stderr.flush()
        finally:
            os._exit(code)


if __name__ == "__main__":
    with suppress(ConnectionError):  # a test that failed has not waited for its command
        _serve()

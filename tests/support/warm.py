"""Runs Python in a server that has loaded the package, so that no run pays for starting and importing.

A run has its own folder, environment, streams and exit code. It gets a fork of the server, or the server itself, which
then forgets what the run has learned. A fork takes three times as long, as it copies each page that it touches.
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
from functools import cache, partial
from importlib import import_module
from pathlib import Path

_LIBRARIES = "difflib fcntl gzip multiprocessing.popen_fork pathspec termios tomllib tree_sitter_hcl yaml".split()
# What these remember does not depend on files or the environment. Every other cache is emptied after a run.
_LASTING = {
    "codemod.analysis.schema._table",
    "codemod.bulk.publish.steps.install_step",
    "codemod.hcl.grammar._parser",
    "codemod.report.page._template",
}
_idle = []  # commands may run at the same time, so there can be several servers


def run(arguments, *, cwd, env, input=b"", timeout=None, fork=True):
    """Like `subprocess.run` of Python with `capture_output`."""
    with ExitStack() as stack:
        streams = [stack.enter_context(tempfile.TemporaryFile(buffering=0)) for _ in range(3)]
        streams[0].write(input)
        streams[0].seek(0)
        descriptors = [stream.fileno() for stream in streams]
        code = Process(arguments, cwd=cwd, env=env, streams=descriptors, fork=fork).wait(timeout)
        for stream in streams:
            stream.seek(0)
        return subprocess.CompletedProcess(arguments, code, streams[1].read(), streams[2].read())


class Process:
    """`arguments` are Python's: `-m MODULE ...` or `-c CODE ...`. `streams` are three file descriptors."""

    def __init__(self, arguments, *, cwd, env, streams, fork=True):
        try:
            self._server = _idle.pop()
        except IndexError:
            self._server = _Server()
        os.umask(umask := os.umask(0o022))
        request = pickle.dumps((fork, list(map(str, arguments)), os.path.abspath(cwd), dict(env), umask))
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
        assert number, "the warm server has ended"
        return int.from_bytes(number, signed=True)


def lead_a_session():
    """Ctrl-C reaches this process, though a background job ignores it, and a terminal on stderr becomes its own."""
    import fcntl
    import termios

    os.setsid()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if os.isatty(2):
        fcntl.ioctl(2, termios.TIOCSCTTY, 0)


def _import_the_package():
    import codemod

    names = [found.name for found in pkgutil.walk_packages(codemod.__path__, "codemod.")]
    return [import_module(name) for name in names if name != "codemod.__main__"]


def _warm_up():
    from codemod.bulk.publish.steps import install_step
    from codemod.migration.plan import Plan
    from codemod.project.options import Options
    from codemod.report import page

    for name in _LIBRARIES:
        import_module(name)
    install_step()
    page._template = cache(page._template)
    for part in Path(page.__file__).parent.glob("*.html"):
        page._template().environment.get_template(part.name)
    # Patterns are compiled on first use, which in `bulk` would be in each worker.
    with suppress(Exception):  # the test of the case will show it
        cases = sorted(Path(__file__).parents[2].glob("golden/*/input"))
        list(Plan(list(map(str, cases[::8])), Options(jobs=1)))


def _ways_to_forget(modules):
    """A call for each cache of the package, and for each collection in a module that starts empty."""
    ways = set()
    for value in (value for module in modules for value in vars(module).values()):
        if isinstance(value, dict | list | set) and not value:
            ways.add(value.clear)
        elif hasattr(type(value), "cache_clear") and f"{value.__module__}.{value.__name__}" not in _LASTING:
            ways.add(value.cache_clear)
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)}
    ways.update(partial(signal.signal, number, handler) for number, handler in handlers.items())
    return [*ways, partial(sys.setrecursionlimit, sys.getrecursionlimit()), gc.collect]


def _serve():
    line = socket.socket(fileno=os.dup(0))
    own_streams = [os.open(os.devnull, os.O_RDONLY), os.dup(1), os.dup(2)]
    sys.dont_write_bytecode = False  # the cache also serves the tests that start a new interpreter
    gc.disable()
    ways_to_forget = _ways_to_forget(_import_the_package())
    _warm_up()
    gc.freeze()
    gc.enable()
    gc.freeze = gc.unfreeze = lambda: None  # a command leaves its garbage to the end of the process
    while True:
        for forget in ways_to_forget:
            forget()
        size, streams, *_ = socket.recv_fds(line, 4, 3)
        if not size:
            return
        fork, *request = pickle.loads(line.recv(int.from_bytes(size), socket.MSG_WAITALL))
        _use(streams)
        for stream in streams:
            os.close(stream)
        if fork and (child := os.fork()) == 0:
            try:
                line.close()
                lead_a_session()
                os._exit(_exit_code(*request))
            finally:
                os._exit(1)
        line.sendall((child if fork else os.getpid()).to_bytes(4))
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) if fork else _exit_code(*request)
        _use(own_streams)
        line.sendall(code.to_bytes(4, signed=True))


def _use(streams):
    """Python's streams are opened anew, as each remembers what kind of file it was opened on."""
    for descriptor, name in enumerate(("stdin", "stdout", "stderr")):
        os.dup2(streams[descriptor], descriptor)
        first, buffering = getattr(sys, f"__{name}__"), 1 if name == "stderr" else -1
        setattr(sys, name, open(descriptor, first.mode, buffering, first.encoding, first.errors, "\n", False))  # noqa: SIM115


def _exit_code(arguments, cwd, env, umask):
    os.chdir(cwd)
    os.umask(umask)
    for name in os.environ.keys() - env.keys():
        del os.environ[name]
    os.environ.update(env.items() - os.environ.items())
    tempfile.tempdir = None
    kind, program, *sys.argv[1:] = arguments
    try:
        if kind == "-m":
            runpy.run_module(program, run_name="__main__")
        else:
            exec(program, {"__name__": "__main__"})
    except SystemExit as stop:
        return stop.code or 0
    except BaseException:
        traceback.print_exc()
        return 1
    finally:
        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()
    return 0


if __name__ == "__main__":
    with suppress(ConnectionError):  # a test that failed has not waited for its command
        _serve()

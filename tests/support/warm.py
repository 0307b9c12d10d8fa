"""Runs the command line in a fork of a process that has only imported it.

Each run still has its own process, folder, environment and exit code, but does not pay for starting Python.
"""

import atexit
import gc
import os
import pickle
import pkgutil
import select
import signal
import subprocess
import sys
import tempfile
import traceback
from importlib import import_module
from pathlib import Path

_idle = []  # threads may run commands at the same time, so there can be several servers


def run(arguments, *, cwd, env, input=b"", timeout=None):
    """Like `subprocess.run` with `capture_output`."""
    try:
        server = _idle.pop()
    except IndexError:
        server = _start()
    os.umask(umask := os.umask(0o022))
    with tempfile.TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("stdin", "stdout", "stderr")]
        streams[0].write_bytes(input)
        try:
            pickle.dump((arguments, os.path.abspath(cwd), env, umask, streams), server.stdin)
            server.stdin.flush()
            if not select.select([server.stdout], [], [], timeout)[0]:
                raise subprocess.TimeoutExpired(arguments, timeout)
            code = pickle.load(server.stdout)
        except BaseException:
            os.killpg(server.pid, signal.SIGKILL)
            raise
        _idle.append(server)
        return subprocess.CompletedProcess(arguments, code, streams[1].read_bytes(), streams[2].read_bytes())


def _start():
    command = [sys.executable, "-P", __file__]
    server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)
    atexit.register(server.communicate)
    return server


def _serve():
    sys.dont_write_bytecode = False  # the cache also serves the tests that start a new interpreter
    import codemod

    for module in pkgutil.walk_packages(codemod.__path__, "codemod."):
        import_module(module.name)
    for name in ("difflib", "gzip", "pathspec", "tomllib", "tree_sitter", "tree_sitter_hcl"):
        import_module(name)
    gc.freeze()
    # Not sys.stdin and sys.stdout, whose buffers the forks must find unused.
    with open(0, "rb", closefd=False) as requests, open(1, "wb", 0, closefd=False) as answers:
        while requests.peek():
            request = pickle.load(requests)
            if (child := os.fork()) == 0:
                _become_the_command(*request)
            pickle.dump(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), answers)


def _become_the_command(arguments, cwd, env, umask, streams):
    from codemod.cli import main

    code = 1
    try:
        for descriptor, path in enumerate(streams):
            with open(path, "ab" if descriptor else "rb") as stream:
                os.dup2(stream.fileno(), descriptor)
        os.chdir(cwd)
        os.umask(umask)
        os.environ.clear()
        os.environ.update(env)
        tempfile.tempdir = None
        sys.argv[1:] = arguments
        main(prog_name="codemod")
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
    _serve()

import gc
import os
import shutil
import sys
import tempfile

import pytest

from support import Engine, platforms
from support.toolchain import install

MEMORY = "/dev/shm"

collect_ignore_glob = platforms.POSIX_FILES if sys.platform == "win32" else []


def pytest_addoption(parser):
    parser.addoption("--update-golden", action="store_true", help="rewrite golden/*/want and the generated docs")


def pytest_configure(config):
    sys.dont_write_bytecode = False  # or each worker compiles every test and the package again
    if "not terraform" in config.option.markexpr and "TMPDIR" not in os.environ and can_hold_the_tests(MEMORY):
        os.environ["TMPDIR"], tempfile.tempdir = MEMORY, None


def pytest_collection_finish():
    gc.freeze()  # what is loaded by now stays, so no collection need look at it again
    gc.set_threshold(20_000)


def can_hold_the_tests(folder):
    """Containers often make it small, or let no program run from it."""
    if sys.platform != "linux" or not os.access(folder, os.W_OK):
        return False
    return shutil.disk_usage(folder).free > 1 << 30 and not os.statvfs(folder).f_flag & os.ST_NOEXEC


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
        if "toolchain" in item.fixturenames or any(value in ("terraform", "tofu") for value in parameters):
            item.add_marker(pytest.mark.terraform)
        if subject := platforms.lacking(sys.platform, item.function):
            item.add_marker(pytest.mark.skip(reason=f"needs {subject}"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """A fixture that is asked for by name only shows once the test has run."""
    result = yield
    request = item.funcargs.get("request")
    if request and "toolchain" in request.fixturenames and not item.get_closest_marker("terraform"):
        pytest.fail("this test uses the toolchain, so it needs @pytest.mark.terraform")
    return result


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup():
    os.umask(0o022)


@pytest.fixture(scope="session")
def toolchain():
    """The folder that scripts/toolchain fills."""
    return install()


@pytest.fixture(scope="session")
def terraform(toolchain):
    return Engine(toolchain, "bin/terraform")


@pytest.fixture(scope="session")
def tofu(toolchain):
    return Engine(toolchain, "bin/tofu")

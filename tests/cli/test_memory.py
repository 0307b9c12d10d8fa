"""A run that really exhausts its memory ends with one line and exit 2."""

import subprocess
import sys

import pytest

from support import ENVIRONMENT, read_tree, write_tree

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")

WITHIN_40_MB_MORE = """
import resource, sys
from codemod.cli import main
limit = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize() + (40 << 20)
resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
main(sys.argv[1:])
"""
BLOCK = """\
data "template_file" "boot" {
  template = file("${path.module}/boot.tpl")
  vars     = { name = %s }
}

output "boot" {
  value = data.template_file.boot.rendered
}
"""
SMALL_OBJECTS = {"main.tf": BLOCK % "1", "boot.tpl": "${upper(name)}\n" * 150_000}
ONE_LARGE_TREE = {"main.tf": BLOCK % f"(length([{'a + 1, ' * 100_000}]))", "boot.tpl": "${name}\n"}


@pytest.mark.parametrize(("module", "jobs"), [(SMALL_OBJECTS, "1"), (SMALL_OBJECTS, "2"), (ONE_LARGE_TREE, "2")])
def test_running_out_of_memory_gives_one_line_and_exit_2(module, jobs, tmp_path):
    write_tree(tmp_path, {f"{folder}/{name}": text for folder in "ab" for name, text in module.items()})
    before = read_tree(tmp_path)

    command = [sys.executable, "-c", WITHIN_40_MB_MORE, "apply", "--jobs", jobs]
    done = subprocess.run(command, cwd=tmp_path, env=ENVIRONMENT, capture_output=True, text=True)

    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr == "Error: out of memory. Give it more, or run it on fewer modules at a time.\n"
    assert read_tree(tmp_path) == before

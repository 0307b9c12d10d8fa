"""What a confinement remembers never lets more be read."""

import pytest

from codemod.project.confinement import confined_to, may_read
from codemod.project.files import NotInCheckout, read_bytes
from support import write_tree


def test_a_file_read_with_the_callers_is_out_of_reach_without_them(tmp_path):
    write_tree(tmp_path, {"library/a.tf": "a\n", "caller/b.tf": "b\n"})
    path = str(tmp_path / "caller/b.tf")
    with confined_to(str(tmp_path / "library"), str(tmp_path / "caller")):
        assert read_bytes(path) == b"b\n"
        with confined_to(str(tmp_path / "library")), pytest.raises(NotInCheckout):
            read_bytes(path)
    write_tree(tmp_path, {"caller/b.tf": "c\n"})
    with confined_to(str(tmp_path / "caller")):
        assert read_bytes(path) == b"c\n"


def test_each_step_of_a_path_counts(tmp_path):
    write_tree(tmp_path, {"clone/in/a": "", "clone/.git/hooks/a": "", "clone-2/deep/a": ""})
    (tmp_path / "clone/in/out").symlink_to(tmp_path / "clone-2")
    (tmp_path / "clone/link").symlink_to("in")
    inside = ["", "/in/a", "/link/a", "/in/../in/a", "//in/a", "/in/out/../clone/in/a"]
    outside = ["/in/out/deep/a", "/in/out", "/.git/hooks/a", "/.GIT/a", "/../clone-2/deep/a", "-2/deep/a", "/.."]
    with confined_to(str(tmp_path / "clone")):
        assert [end for end in inside + outside if may_read(f"{tmp_path}/clone{end}")] == inside

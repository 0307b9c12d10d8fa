"""Judges a migration with a real engine: the same outputs and files, from nothing and over the old state."""

import json
import shutil
import stat
from pathlib import Path

from support import read_tree


def copy_tree(source, destination):
    """With links kept, and with the modes of a fresh checkout whatever this one has."""
    shutil.copytree(source, destination, symlinks=True, dirs_exist_ok=True)
    for path in Path(destination).rglob("*"):
        if not path.is_symlink():
            path.chmod(0o755 if path.stat().st_mode & stat.S_IXUSR else 0o644)
    return Path(destination)


def files_with_modes(folder):
    return {name: (oct((folder / name).stat().st_mode & 0o777), data) for name, data in read_tree(folder).items()}


class Stack:
    """A copy of some code, and what applying it made."""

    def __init__(self, engine, code, folder, root, flags):
        self.engine, self.flags = engine, flags
        self.top = copy_tree(code, folder)
        self.root = self.top / root
        self.sources = read_tree(self.top)

    def apply(self, *, template):
        self.engine.apply(self.root, *self.flags, template=template)
        return self

    def upgrade_to(self, code):
        """Takes the new code as `git pull` would, applies it, and returns the planned changes."""
        new = read_tree(code)
        for name in self.sources.keys() - new.keys():
            (self.top / name).unlink()
        for name, data in new.items():
            if self.sources.get(name) != data:  # a template_dir whose sources are touched drops out of state
                (self.top / name).write_bytes(data)
        self.sources = new
        self.engine.init(self.root)
        plan = self.top.with_suffix(".plan")
        self.engine.run(self.root, "plan", f"-out={plan}", *self.flags)
        changes = json.loads(self.engine.run(self.root, "show", "-json", plan).stdout).get("resource_changes", [])
        self.engine.run(self.root, "apply", plan)
        return changes

    @property
    def state(self):
        return (self.root / "terraform.tfstate").read_text()

    @property
    def secret_outputs(self):
        return {name for name, output in json.loads(self.state)["outputs"].items() if output.get("sensitive")}

    def results(self, without):
        outputs = {name: value for name, value in self.engine.outputs(self.root).items() if name not in without}
        made = files_with_modes(self.top).items()
        return outputs, {name: file for name, file in made if name not in self.sources and ".lock.hcl" not in name}


def is_harmless(resource):
    change, kind = resource["change"], resource["type"]
    return {
        "create": kind == "local_file",
        "delete": kind in ("template_file", "template_cloudinit_config"),
        "update": change["before"] == change["after"],
    }.get("+".join(change["actions"]), change["actions"] in (["no-op"], ["read"], ["forget"]))


def assert_equivalent(
    engine, old_code, new_code, scratch, *, root=".", values=None, changing=(), random=(), left=False
):
    """`changing` outputs are never compared; `random` ones only over the old state. `left`: the provider stays."""
    scratch.mkdir(exist_ok=True)
    (scratch / "values.tfvars.json").write_text(json.dumps(values or {}))
    flags = [f"-var-file={scratch / 'values.tfvars.json'}"]
    live = Stack(engine, old_code, scratch / "live", root, flags).apply(template=True)
    fresh = Stack(engine, new_code, scratch / "fresh", root, flags).apply(template=left)

    old = live.results(changing)
    assert any(old), "nothing to compare"
    assert fresh.results([*changing, *random]) == live.results([*changing, *random])
    assert fresh.secret_outputs >= live.secret_outputs
    assert str(fresh.top) not in fresh.state

    assert [change["address"] for change in live.upgrade_to(new_code) if not is_harmless(change)] == []
    assert live.results(changing) == old

"""Runs Terragrunt for a unit, always in a sealed copy of the repository: it generates files and runs commands."""

from __future__ import annotations

import base64
import hashlib
import os
import threading
from functools import partial
from glob import escape, glob

from codemod.live.copies.named_paths import named_paths, paths_in_error
from codemod.live.copies.private_tree import PrivateTree, names_in
from codemod.live.stacks.stack import LOCAL_STATE, Stack
from codemod.programs.cancelling import private_folder_around
from codemod.programs.terraform import TerraformError
from codemod.programs.terragrunt import Invocation, prepare_unit
from codemod.project.files import TERRAGRUNT_CACHE, UNIT_FILE, is_within, read_bytes, relative

_MOST_ATTEMPTS = 5
_OUTPUTS_MODULE = "codemod.live.stacks.dependency_outputs"
_copies: dict[tuple[object, ...], PrivateTree] = {}


def prepare(stack: Stack, folder: str, private: str, tree: PrivateTree | None = None) -> Invocation:
    """How Terragrunt runs the engine in `tree`, or else in a copy of the checkout that this thread's units share.

    The backend's settings have real paths, and the rest those of the copy. A `folder` that is neither the unit's own
    nor in `tree` is taken to be private already, as an export from git is.
    """
    root, top = stack.root.path, stack.root.top
    engine, env = stack.engine or None, dict(stack.env)
    ask = partial(prepare_unit, engine_name=engine, private=private, env=env, outputs_module=_OUTPUTS_MODULE)
    if folder != root and not tree:
        return ask(folder, top=private_folder_around(private), prefix="").call._replace(real_folder=root)
    tree = tree or _copy_of_this_thread(stack, private)

    def provide_source(source: str) -> None:
        folder = os.path.normpath(os.path.join(root, source.removeprefix(tree.prefix)))
        if os.path.isdir(folder):
            tree.provide(named_paths(folder, top))

    tree.seal()
    beside_the_unit = [os.path.join(root, name) for name in names_in(root) if not name.startswith(".")]
    tree.provide(named_paths(root, top) + beside_the_unit)  # Terragrunt lays those over the module
    for attempts_left in reversed(range(_MOST_ATTEMPTS)):
        try:
            unit = ask(tree.at(root), top=top, prefix=tree.prefix, before_fetching=provide_source)
            break
        except TerraformError as error:
            if not (attempts_left and tree.provide(paths_in_error(str(error), tree.prefix, root, top))):
                raise
    _use_real_backend(unit.call.folder, tree)
    arguments = [_with_real_backend(argument, unit.call.folder, tree) for argument in unit.call.init_arguments]
    real_folder = real_working_folder(
        unit.call.folder, unit.downloads, root, unit.download_dir.removeprefix(tree.prefix)
    )
    return unit.call._replace(init_arguments=arguments, real_folder=real_folder)


def _copy_of_this_thread(stack: Stack, private: str) -> PrivateTree:
    """Terragrunt generates files in the folder of a dependency too, whose own stack another thread may be reading.

    Two stacks of one unit differ in their variables or engine, and would generate other files in one folder.
    """
    scratch = private_folder_around(private)
    if (key := (threading.get_ident(), scratch, stack.root.top, stack.env, stack.engine)) not in _copies:
        _copies[key] = PrivateTree(scratch)
        _copies[key].copy(stack.root.top)
    return _copies[key]


def _use_real_backend(folder: str, tree: PrivateTree) -> None:
    """A local backend's path often starts with get_parent_terragrunt_dir()."""
    prefix = os.fsencode(tree.prefix)
    for path in (os.path.join(folder, name) for name in names_in(folder) if name.endswith((".tf", ".tofu", ".json"))):
        if os.path.isfile(path) and prefix in (code := read_bytes(path)) and b"backend" in code:
            tree.write(path, code.replace(prefix, b""))


def _with_real_backend(argument: str, folder: str, tree: PrivateTree) -> str:
    option, _, value = argument.partition("=")
    if option == "-backend-config" and value and os.path.isfile(path := os.path.join(folder, value)):
        return f"{option}={path}"
    return argument.replace(tree.prefix, "")


def real_working_folder(folder: str, downloads: str, unit: str, download_dir: str = "") -> str:
    """Where the user's own Terragrunt runs the engine for a unit, given the `folder` in which ours does.

    That is DOWNLOADS/HASH-OF-THE-UNIT'S-PATH/HASH-OF-THE-SOURCE/SUBFOLDER, or the unit's folder.
    """
    if not is_within(folder, downloads) or "/" not in (inside := relative(folder, downloads)):
        return unit
    _, of_source, *inner = inside.split("/")
    cache = os.path.normpath(os.path.join(unit, download_dir or TERRAGRUNT_CACHE, _path_hash(unit)))
    usual = os.path.join(cache, of_source, *inner)
    if os.path.isdir(usual):  # a local source has another hash in the copy
        return usual
    if found := glob(os.path.join(escape(cache), "*", *map(escape, inner))):
        return max(found, key=os.path.getmtime)
    return usual if set(LOCAL_STATE).isdisjoint(names_in(unit)) else unit


def unit_of(folder: str, downloads: str, top: str) -> str:
    """The unit under `top` for which Terragrunt runs the engine in `folder`. Only the hash of its path tells."""
    if is_within(folder, downloads) and "/" in (inside := relative(folder, downloads)):
        for parent, folders, files in os.walk(top):
            folders[:] = (name for name in folders if name != ".git" and not name.startswith(TERRAGRUNT_CACHE))
            if UNIT_FILE in files and _path_hash(parent) == inside.partition("/")[0]:
                return parent
    return folder


def _path_hash(path: str) -> str:
    return base64.urlsafe_b64encode(hashlib.sha1(os.fsencode(path)).digest()).decode().rstrip("=")

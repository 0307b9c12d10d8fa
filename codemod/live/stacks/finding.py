"""Finds stacks: those that [[stack]] tables declare, those of atlantis.yaml, and those that backend files show."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache

from codemod.analysis.workspace import read_module
from codemod.hcl.scan import HclError
from codemod.live.stacks.backend_settings import BackendSettings, backend_block, of_arguments, of_block, saved_by_init
from codemod.live.stacks.discovery.atlantis import atlantis_stacks
from codemod.live.stacks.discovery.pairing import stacks_from_files, workspace_var_files
from codemod.live.stacks.discovery.settings_files import SettingsFiles
from codemod.live.stacks.discovery.tables import declared_stacks
from codemod.live.stacks.roots import find_roots, is_runnable, root_at
from codemod.live.stacks.stack import LOCAL_STATE, Root, Stack, StackSettings, data_folder, without_secret
from codemod.migration.config import find_config, saved_options
from codemod.programs.terraform import TerraformError, chosen_options
from codemod.project.files import is_within, up_from
from codemod.project.options import Options
from codemod.project.repository import Repository
from codemod.results import RunError

_MOST_NAMES = 20


def find_stacks(
    paths: Sequence[str], given: StackSettings, options: Options | None = None, *, recursive: bool = True
) -> list[Stack]:
    """The stacks in or below the paths that --stack selects. No program is run. Raises RunError if there is none."""
    finder = StackFinder()
    options = options or saved_options(os.path.realpath(paths[0]))
    roots = set(find_roots(paths, options) if recursive else map(root_at, paths))
    for path in map(os.path.realpath, paths if recursive else ()):
        roots.update(root for root in finder.listed_roots(path) if is_within(root.path, path))
    if not roots:
        raise RunError(f"no root module and no Terragrunt unit in {', '.join(paths)}")
    found = [stack for root in sorted(roots) for stack in finder.with_settings(root, given)]
    return _selected(found, given.names) if given.names else found


def stacks_of(root: Root) -> list[Stack]:
    """Those that a root module's files show. No program is run, and none has an `engine` or `env`."""
    try:
        stacks = StackFinder().stacks(root)
    except RunError as error:
        stacks = [Stack(root.stack_name(), root, problem=str(error))]
    return [stack._replace(engine="", env=()) for stack in stacks if not stack.other_than]


class StackFinder:
    """Reads each file once."""

    def __init__(self) -> None:
        self._files, self._repository = SettingsFiles(), Repository()
        self._atlantis, self._tables = cache(atlantis_stacks), cache(self._read_tables)
        self.block = cache(self._block)

    def listed_roots(self, path: str) -> list[Root]:
        """The root modules that the tables and atlantis.yaml around a path name."""
        projects = self._atlantis(Root(path, False).top)
        declared = [stacks[0].root for config in _configs(path) for stacks in self._tables(config).values()]
        return declared + [root_at(folder) for folder in projects if is_runnable(folder)]

    def stacks(self, root: Root) -> list[Stack]:
        block = self.block(root)
        declared = [stack for config in _configs(root.path) for stack in self._tables(config).get(root.path, [])]
        projects = [] if root.is_unit else _with_other_workspaces(self._atlantis(root.top).get(root.path, []))
        from_files = stacks_from_files(root, block, self._files)
        stacks: list[Stack] = []
        for source in (declared, projects, from_files):
            stacks += [stack for stack in source if not any(_covers(known, stack, block) for known in stacks)]
            if source is projects:
                stacks = [_completed(stack, from_files) if stack in projects else stack for stack in stacks]
        by_workspace = () if root.is_unit else workspace_var_files(root, block, self._files)
        stacks = [
            one if one.var_files or one.backend_config else one._replace(workspace_var_files=by_workspace)
            for one in stacks
        ]
        stacks = [_as_last_initialised(stack, block) for stack in stacks]
        if _has_plain_stack(root, block, stacks):
            stacks.insert(0, self._plain(root))
        is_only = sum(not stack.other_than for stack in stacks) == 1
        return [stack._replace(is_only=is_only) for stack in stacks]

    def with_settings(self, root: Root, given: StackSettings) -> list[Stack]:
        """Options that single out a state, or name one stack's var file, narrow the root module to that stack."""
        stacks = self.stacks(root)
        backend_config = tuple(_beside(root, value) for value in given.backend_config)
        var_files = tuple(_beside(root, path) for path in given.var_files)
        if backend_config and not given.names:
            stacks = self._addressed_by(root, backend_config, stacks)
        if not given.names:
            stacks = [stack for stack in stacks if set(var_files) & set(stack.var_files)] or stacks
        if var_files:
            stacks = [stack._replace(ambiguity="", workspace_var_files=()) for stack in stacks]
        return [
            stack._replace(
                engine=given.engine or stack.engine,
                backend_config=stack.backend_config + backend_config,
                var_files=stack.var_files + var_files,
                follows_init=stack.follows_init and not backend_config,
            )
            for stack in stacks
        ]

    def settings(self, stack: Stack) -> BackendSettings:
        """As far as the files show them. Raises TerraformError."""
        block, standing = self.block(stack.root), _standing_arguments()
        saved = saved_by_init(stack.data_folder) if stack.follows_init and not standing else None
        return saved or block.with_values(_values([*standing, *stack.backend_config], stack.root))

    def as_table(self, stack: Stack) -> Stack:
        """With what a table needs to say that the files leave to the user's last `init`, or to no one."""
        if stack.problem or stack.root.is_unit:
            return stack
        block, settings = self.block(stack.root), self.settings(stack)
        if not stack.backend_config:
            saved = (key for key in settings.address_keys if settings.text(key) != block.text(key))
            given = (f"{key}={value}" for key in saved if isinstance(value := settings.values.get(key), str))
            stack = stack._replace(backend_config=tuple(value for value in given if without_secret(value) == value))
        if missing := settings.with_environment({**os.environ, **dict(stack.env)}).missing:
            return stack._replace(problem=f"its {block.kind} backend lacks {' and '.join(missing)}: add backend-config")
        if not block.kind and not any(os.path.exists(os.path.join(stack.root.path, name)) for name in LOCAL_STATE):
            return stack._replace(
                problem="it has no backend block and no local state. Does a pipeline add the backend?"
            )
        return stack

    def _addressed_by(self, root: Root, backend_config: tuple[str, ...], stacks: list[Stack]) -> list[Stack]:
        block = self.block(root)
        given = block._replace(values=_values(backend_config, root))
        whole = block.with_values(given.values)
        named = [stack for stack in stacks if stack.backend_config[-1:] and stack.backend_config[-1] in backend_config]
        if not named and not given.names_one_state() and not (whole.names_one_state() and _address(given)):
            return stacks  # such as credentials, which each stack needs
        named = named or [stack for stack in stacks if _address(_settings(stack, block)) == _address(whole)]
        return [stack._replace(is_default=True) for stack in named] or [self._plain(root)._replace(problem="")]

    def _plain(self, root: Root) -> Stack:
        """The stack that the engine reaches when it is run in the root module with no options."""
        var_files = () if root.is_unit else workspace_var_files(root, self.block(root), self._files)
        return Stack(root.stack_name(), root, workspace_var_files=var_files, data_folder=data_folder(root.path))

    def _block(self, root: Root) -> BackendSettings:
        with suppress(OSError, HclError):  # reported once the stack is run
            if not root.is_unit:
                return of_block(backend_block(read_module(self._repository, root.path, ())))
        return of_block(None)

    @staticmethod
    def _read_tables(config: str) -> dict[str, list[Stack]]:
        by_root: dict[str, list[Stack]] = {}
        for stack in declared_stacks(config):
            by_root.setdefault(stack.root.path, []).append(stack)
        return by_root


def _configs(folder: str) -> list[str]:
    """Each .codemod.toml from a folder up to the top of its repository."""
    top = Root(folder, False).top
    found = (find_config(path) for path in up_from(folder) if is_within(path, top))
    return [config for config in dict.fromkeys(found) if config]


def _beside(root: Root, path: str) -> str:
    """A file is looked for in each root module, and then in the current folder."""
    found = (os.path.abspath(place) for place in (os.path.join(root.path, path), path) if os.path.isfile(place))
    return next(found, path)


def _values(backend_config: Sequence[str], root: Root) -> dict[str, object]:
    try:
        return of_arguments(backend_config, root.path)
    except (OSError, HclError):
        return {"key": backend_config}  # equal to no other; the error comes once the stack is run


def _settings(stack: Stack, block: BackendSettings) -> BackendSettings:
    return block.with_values(_values(stack.backend_config, stack.root))


def _address(settings: BackendSettings) -> dict[str, object]:
    found = {key: settings.nested(key) or settings.text(key) for key in (*settings.address_keys, "key", "profile")}
    return {key: value for key, value in found.items() if value}


def _covers(known: Stack, other: Stack, block: BackendSettings) -> bool:
    """Whether a stack from a more explicit source stands for this one."""
    is_same_file = bool(other.backend_config) and other.backend_config[-1] in known.backend_config
    is_same_state = is_same_file or _address(_settings(known, block)) == _address(_settings(other, block))
    is_same_workspace = not known.workspace or not other.workspace or known.workspace == other.workspace
    return known.name == other.name or (is_same_state and is_same_workspace)


def _with_other_workspaces(projects: Sequence[Stack]) -> list[Stack]:
    """A backend may hold workspaces that Atlantis does not list, and they are read too."""
    by_backend: dict[tuple[str, ...], list[Stack]] = {}
    for project in projects:
        by_backend.setdefault(project.backend_config, []).append(project)
    stacks = []
    for first, *others in by_backend.values():
        if not others and first.workspace == "default":
            stacks.append(first._replace(workspace=""))
        else:
            listed = tuple(project.workspace for project in [first, *others])
            name = first.root.stack_name(f"{first.name}-others" if len(by_backend) > 1 else "others")
            stacks += [first, *others, first._replace(name=name, workspace="", var_files=(), other_than=listed)]
    return stacks


def _completed(project: Stack, from_files: Sequence[Stack]) -> Stack:
    """A project whose workflow is on the Atlantis server shows no var files."""
    twins = (stack for stack in from_files if stack.backend_config[-1] in project.backend_config)
    twin = next(twins, None)
    return (
        project._replace(var_files=twin.var_files, ambiguity=twin.ambiguity)
        if twin and not project.var_files
        else project
    )


def _as_last_initialised(stack: Stack, block: BackendSettings) -> Stack:
    """Marks the stack that the user's last `init` chose. Its saved settings may hold more, such as credentials."""
    folder = os.path.join(stack.root.path, dict(stack.env).get("TF_DATA_DIR") or data_folder(stack.root.path))
    saved, own = saved_by_init(folder), _address(_settings(stack, block))
    if stack.backend_config:
        is_last = saved is not None and own.items() <= _address(saved).items() and own != _address(block)
    else:
        is_last = True
    is_default = is_last and all(os.environ.get(name) == value for name, value in stack.env if "TF_VAR_" not in name)
    return stack._replace(data_folder=folder, follows_init=is_last, is_default=is_default)


def _has_plain_stack(root: Root, block: BackendSettings, stacks: Sequence[Stack]) -> bool:
    """Whether the root module reaches one more state when it is given none of these stacks' settings."""
    if any(stack.follows_init for stack in stacks if not stack.backend_config):
        return False
    if not stacks:
        return True
    if saved_by_init(data_folder(root.path)):
        return not any(stack.follows_init for stack in stacks)
    with suppress(TerraformError):
        if block._replace(values=_values(_standing_arguments(), root)).names_one_state():
            return True
    if block.is_local:
        return os.path.isfile(block.local_path(root.path, "default"))
    addresses = [_address(_settings(stack, block)) for stack in stacks]
    is_overridden = all(address.keys() <= _address(block).keys() for address in addresses)
    return not block.missing and is_overridden and _address(block) not in addresses


def _standing_arguments() -> list[str]:
    return [option.partition("=")[2] for option in chosen_options("init", ["backend-config"], os.environ)]


def _selected(stacks: Sequence[Stack], patterns: Sequence[str]) -> list[Stack]:
    """NAME selects a stack with each of its workspaces, and NAME@WORKSPACE some of them."""
    chosen: dict[Stack, list[str]] = {}
    for pattern in patterns:
        name, _, workspace = pattern.rpartition("@")
        found = [(stack, "*") for stack in _called(pattern, stacks)]
        found = found or [(stack, workspace) for stack in _called(name, stacks) if workspace]
        found = found or [(stack, pattern) for stack in stacks if pattern in _known_workspaces(stack)]
        found = [(stack, wanted) for stack, wanted in found if fnmatchcase(stack.workspace or wanted, wanted)]
        if not found:
            names = ", ".join(stack.name for stack in stacks[:_MOST_NAMES])
            more = " and more; `codemod stacks` lists all" if len(stacks) > _MOST_NAMES else ""
            raise RunError(f"--stack {pattern} matches no stack. A workspace is NAME@WORKSPACE. Found: {names}{more}")
        for stack, wanted in found:
            chosen.setdefault(stack, []).append(wanted)
    return [stack._replace(workspace_patterns=tuple(chosen[stack])) for stack in stacks if stack in chosen]


def _called(pattern: str, stacks: Sequence[Stack]) -> list[Stack]:
    """By their whole name, or else by their root module or their environment."""
    exact = [stack for stack in stacks if stack.name == pattern or fnmatchcase(stack.name, pattern)]
    return exact or [
        stack
        for stack in stacks
        if fnmatchcase(stack.root.name, pattern) or fnmatchcase(stack.name.rpartition(":")[2], pattern)
    ]


def _known_workspaces(stack: Stack) -> list[str]:
    """Those that files show."""
    folder = os.path.join(stack.root.path, "terraform.tfstate.d")
    local = os.listdir(folder) if os.path.isdir(folder) else []
    return [stack.workspace, *local, *(name for name, _ in stack.workspace_var_files)]

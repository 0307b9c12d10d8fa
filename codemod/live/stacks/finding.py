"""Finds stacks: those that [[stack]] tables declare, those of atlantis.yaml, and those that backend files show."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

from codemod.analysis.workspace import read_module
from codemod.archived import TEMPLATE_TYPES
from codemod.hcl.scan import HclError
from codemod.live.stacks.backend_settings import (
    BackendSettings,
    backend_block,
    of_block,
    saved_by_init,
)
from codemod.live.stacks.discovery.addresses import (
    address_of,
    as_last_initialised,
    has_plain_stack,
    settings_of,
    standing_arguments,
    values_of,
)
from codemod.live.stacks.discovery.atlantis import atlantis_stacks, with_other_workspaces
from codemod.live.stacks.discovery.pairing import stacks_from_files, workspace_var_files
from codemod.live.stacks.discovery.selection import selected
from codemod.live.stacks.discovery.settings_files import SettingsFiles
from codemod.live.stacks.discovery.tables import declared_stacks
from codemod.live.stacks.roots import find_roots, is_runnable, root_at
from codemod.live.stacks.stack import LOCAL_STATE, Root, Stack, StackSettings, data_folder, without_secret
from codemod.migration.config import CONFIG_FILE, find_config, saved_options
from codemod.project.files import is_within, up_from
from codemod.project.ignore import Patterns
from codemod.project.options import Options
from codemod.project.repository import Repository
from codemod.project.scope import Scope
from codemod.results import RunError


def find_stacks(
    paths: Sequence[str], given: StackSettings, options: Options | None = None, *, recursive: bool = True
) -> list[Stack]:
    """The stacks in or below the paths that --stack selects. No program is run. Raises RunError if there is none."""
    finder = StackFinder()
    options = options or saved_options(os.path.realpath(paths[0]))
    roots = finder.roots_below(paths, options) if recursive else set(map(root_at, paths))
    if not roots:
        advice = "Name one in a [[stack]] table, or run `codemod check` for modules that have no state"
        raise RunError(f"no root module and no Terragrunt unit in {', '.join(paths)}\n{advice}")
    found = [stack for root in sorted(roots) for stack in finder.with_settings(root, given)]
    return selected(found, given.names) if given.names else found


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

    def roots_below(self, paths: Sequence[str], options: Options) -> set[Root]:
        """A .codemod.toml below the paths has its own `exclude` and [[stack]] tables."""
        scope = Scope(paths, options, TEMPLATE_TYPES)
        roots, places = set(find_roots(scope)), list(scope.trees)
        folders = filter(scope.includes, scope.repository.folders) if scope.repository.has_anywhere(CONFIG_FILE) else ()
        for config in set(filter(None, map(find_config, folders))) - {find_config(os.path.realpath(paths[0]))}:
            own = saved_options(folder := os.path.dirname(config))
            excluded = Patterns(own.exclude_from, own.exclude)
            governed = {root for root in roots if find_config(root.path) == config}
            roots -= {root for root in governed if excluded.verdict(root.path, is_folder=True)}
            places.append(folder)
        listed = (root for place in places for root in self._listed_roots(place))
        return roots | {root for root in listed if any(is_within(root.path, tree) for tree in scope.trees)}

    def _listed_roots(self, path: str) -> list[Root]:
        """The root modules that the tables and atlantis.yaml around a path name."""
        projects = self._atlantis(Root(path, False).top)
        declared = [stacks[0].root for config in _configs(path) for stacks in self._tables(config).values()]
        return declared + [root_at(folder) for folder in projects if is_runnable(folder)]

    def stacks(self, root: Root) -> list[Stack]:
        block = self.block(root)
        declared = [stack for config in _configs(root.path) for stack in self._tables(config).get(root.path, [])]
        projects = [] if root.is_unit else with_other_workspaces(self._atlantis(root.top).get(root.path, []))
        from_files = stacks_from_files(root, block, self._files)
        by_workspace = self._workspace_var_files(root)
        if from_files and block.missing:  # a project whose workflow is on the Atlantis server
            projects = [project for project in projects if project.backend_config or project.problem]
        stacks = _merged([declared, [_completed(project, from_files) for project in projects], from_files], block)
        if has_plain_stack(root, block, stacks):
            name = root.stack_name()
            is_taken = any(stack.name == name for stack in stacks)
            stacks.insert(0, Stack(root.stack_name("plain") if is_taken else name, root))
        stacks = [
            stack if stack.var_files or stack.backend_config else stack._replace(workspace_var_files=by_workspace)
            for stack in as_last_initialised(stacks, block)
        ]
        is_only = sum(not stack.other_than for stack in stacks) == 1
        return [stack._replace(is_only=is_only) for stack in stacks]

    def with_settings(self, root: Root, given: StackSettings) -> list[Stack]:
        """Options that single out a state, or name one stack's var file, narrow the root module to that stack."""
        stacks = self.stacks(root)
        backend_config = tuple(_beside(root, value) for value in given.backend_config)
        var_files = tuple(_beside(root, path) for path in given.var_files)
        if backend_config:
            addressed = self._addressed_by(root, backend_config, stacks)
            # With --stack, the settings are laid over the stack that it names.
            names = {pattern.partition("@")[0] for pattern in given.names}
            stacks = addressed if not names or any(stack.name in names for stack in addressed) else stacks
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
        """As far as the files show them."""
        block, standing = self.block(stack.root), standing_arguments()
        saved = saved_by_init(stack.data_folder) if stack.follows_init and not standing else None
        return saved or block.with_values(values_of([*standing, *stack.backend_config], stack.root))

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
        given = block._replace(values=values_of(backend_config, root))
        whole = block.with_values(given.values)
        named = [stack for stack in stacks if stack.backend_config[-1:] and stack.backend_config[-1] in backend_config]
        is_whole = whole.names_one_state() and not whole.missing
        if not named and not given.names_one_state() and not (is_whole and address_of(given)):
            return stacks  # such as credentials, which each stack needs
        named = named or [stack for stack in stacks if address_of(settings_of(stack, block)) == address_of(whole)]
        return [stack._replace(is_default=True) for stack in named] or [self._plain(root)]

    def _plain(self, root: Root) -> Stack:
        """The stack that the engine reaches when it is run in the root module with no options."""
        var_files = self._workspace_var_files(root)
        return Stack(root.stack_name(), root, workspace_var_files=var_files, data_folder=data_folder(root.path))

    def _workspace_var_files(self, root: Root) -> tuple[tuple[str, str], ...]:
        return () if root.is_unit else workspace_var_files(root, self.block(root), self._files)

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


def _merged(sources: Sequence[Sequence[Stack]], block: BackendSettings) -> list[Stack]:
    """A stack from an earlier source stands for a later one with its name or its state."""
    address = cache(lambda stack: address_of(settings_of(stack, block)))

    def covers(known: Stack, other: Stack) -> bool:
        is_same_file = bool(other.backend_config) and other.backend_config[-1] in known.backend_config
        is_same_workspace = not known.workspace or not other.workspace or known.workspace == other.workspace
        return known.name == other.name or (is_same_workspace and (is_same_file or address(known) == address(other)))

    stacks: list[Stack] = []
    for source in sources:
        stacks += [stack for stack in source if not any(covers(known, stack) for known in stacks)]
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

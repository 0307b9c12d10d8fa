"""Chooses the terraform or tofu that reads a stack's state, and the one that may write it.

Any recent release can read. But Terraform 0.13 and older refuse a state that a later release wrote, even a later
patch release, so one write by the wrong program locks a team out.
"""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from glob import escape, glob
from itertools import chain

from codemod.analysis.compatibility.versions import Constraint, Version, parse_version, required
from codemod.analysis.module import Module
from codemod.live.stacks.backend import CommandFailed
from codemod.live.stacks.backend_settings import settings_blocks
from codemod.live.stacks.stack import Stack
from codemod.live.stacks.state_file import OPENTOFU, TERRAFORM, PulledState
from codemod.programs.git import Git
from codemod.programs.terraform import Terraform, TerraformError, quiet_environment
from codemod.project.files import LOCK_FILE, relative
from codemod.project.pins import PinFiles
from codemod.project.pins.selection import Selection
from codemod.project.repository import Repository

FORMAT_4: Version = (0, 12, 0)
READS_NEWER_STATE: Version = (0, 14, 0)
_CAN_REHEARSE: Version = (1, 4, 0)
_OTHER_RELEASE_IN_HCP = r"does not (?:match|meet) the [a-z ]+ for remote workspace \S+ \(([^)]*)\)"
_NEWEST_RELEASE = ("latest", "latest-stable")
_PROGRAMS = {TERRAFORM: "terraform", OPENTOFU: "tofu"}
_VERSION_MANAGERS = (  # the variable that names the folder, its default, and the programs in it
    ("TFENV_ROOT", "~/.tfenv", "versions/*/terraform"),
    ("TOFUENV_ROOT", "~/.tofuenv", "versions/*/tofu"),
    ("TENV_ROOT", "~/.tenv", "Terraform/*/terraform"),
    ("TENV_ROOT", "~/.tenv", "OpenTofu/*/tofu"),
    ("ASDF_DATA_DIR", "~/.asdf", "installs/terraform/*/bin/terraform"),
    ("ASDF_DATA_DIR", "~/.asdf", "installs/opentofu/*/bin/tofu"),
    ("MISE_DATA_DIR", "~/.local/share/mise", "installs/terraform/*/terraform"),
    ("MISE_DATA_DIR", "~/.local/share/mise", "installs/opentofu/*/tofu"),
    ("TF_INSTALL_PATH", "~", ".terraform.versions/terraform_*"),
)


class UnsafeEngine(TerraformError):
    """No engine at hand may write this state. The message says which to install."""


def check_hcp_workspace(error: CommandFailed) -> None:
    """Raises unless all that the engine objects to is a workspace with another release, which reads what it writes."""
    if not (found := error.says(_OTHER_RELEASE_IN_HCP)):
        raise error
    if found[1] != "latest" and not Constraint(found[1]).allows_between(READS_NEWER_STATE):
        problem = (
            f"the workspace runs Terraform {found[1]}, which cannot read state once a later release has written it"
        )
        raise UnsafeEngine(f"{problem}. Install that release, and name it with --engine")


def product(engine: Terraform) -> str:
    return OPENTOFU if engine.is_tofu else TERRAFORM


def release(version: Version) -> str:
    return ".".join(map(str, version))


def _needs_0_14(module: Module) -> bool:
    """Whether Terraform 0.13 would reject the module."""
    arguments = {name for block in module.blocks("variable") for name in block.attributes}
    types = (kind.text for block in module.blocks("variable") if (kind := block.get("type")))
    return (
        required(module).guarantees(READS_NEWER_STATE)
        or any(module.blocks(kind) for kind in ("moved", "removed", "import", "check"))
        or any(settings_blocks(module, "cloud"))
        or not arguments.isdisjoint({"sensitive", "nullable", "ephemeral"})
        or any(re.search(r"\boptional\s*\(", text) for text in types)
    )


class EngineChoice:
    """What the repository shows about the engine of one stack. `module` is its root module."""

    def __init__(self, stack: Stack, module: Module, called: Sequence[Module] = ()) -> None:
        """`called` are the modules that it loads, remote ones included."""
        self._stack, self._module, self._called = stack, module, called

    def version_of(self, engine: Terraform) -> Version | None:
        """None if it does not run here, like a version manager's script for a release that is not installed."""
        files = [selection.path for selection in self._selections]
        # Such a script goes by the nearest version file.
        folder = max(map(os.path.dirname, files), key=len) if files else self._stack.root.top
        return _version(engine.path, folder)

    def for_reading(self, *, plans: bool) -> Terraform:
        """The team's own where it is at hand, and else any that understands the code. Raises TerraformError."""
        if self._stack.engine:
            return Terraform(self._stack.engine)
        wanted = self._product or TERRAFORM
        engines = list(self._at_hand(wanted))
        if len(engines) > 1 and (self._selections or self._required.clauses):
            for engine in engines:
                version = self.version_of(engine)
                if version and version >= (_CAN_REHEARSE if plans else FORMAT_4) and self._is_selected(engine, version):
                    return engine
        if engines:
            return engines[0]
        if self._only_opentofu_reads:
            raise TerraformError(f"{self._only_opentofu_reads} needs OpenTofu: install tofu, or pass --engine")
        return Terraform()

    def for_state(self, engine: Terraform, state: PulledState) -> Terraform:
        """Where the repository shows nothing, the providers' addresses in state tell the two engines apart."""
        if self._stack.engine or self._product or state.product in ("", product(engine)):
            return engine
        return next(self._at_hand(state.product), engine)

    @property
    def may_depend_on_state(self) -> bool:
        return not self._stack.engine and not self._product and all(map(shutil.which, _PROGRAMS.values()))

    def for_writing(self, reader: Terraform, state: PulledState, writer: Version | None, *, force: bool) -> Terraform:
        """`writer` is the release that wrote the state, if that is known. Raises UnsafeEngine."""
        is_named = bool(self._stack.engine)
        if is_named and force:
            return reader
        wanted = self._product or (OPENTOFU if state.product == OPENTOFU else product(reader))
        old, why = self._old_release(state, writer)
        wanted = TERRAFORM if old else wanted
        for engine in [reader] if is_named else chain([reader], self._at_hand(wanted)):
            version = self.version_of(engine)
            is_right_product = is_named or product(engine) == wanted
            if version and is_right_product and self._may_write(version, old, writer):
                return engine
        if old:
            needed = f"Terraform {old}"
            why += f", which cannot read state once {self._described(reader)} has written it"
        elif not is_named and not next(self._at_hand(wanted), None):
            needed, why = wanted, f"this stack is run with {wanted}"
        else:
            needed = f"{wanted} {', '.join(clause.text for clause in self._required.clauses)}".rstrip()
            why = f"{self._described(reader)} does not fit required_version"
        advice = "If the team has upgraded, apply once with the new release, or pass --engine with --force"
        raise UnsafeEngine(f"{why}. Install {needed}, or name it with --engine" + (f". {advice}" if old else ""))

    def _old_release(self, state: PulledState, writer: Version | None) -> tuple[str, str]:
        """The release before 0.14 that the team runs, as a constraint, and how that shows. Empty if none."""
        if writer and writer >= READS_NEWER_STATE:
            return "", ""
        for selection in self._selections:
            if not any(Constraint(text).allows_between(READS_NEWER_STATE) for text in selection.constraints):
                old = selection.constraints[0]
                if not Constraint(old).allows_between(FORMAT_4):
                    break
                return old, f"{relative(selection.path, '.')} selects Terraform {selection.text}"
        if self._has_upgraded:
            return "", ""
        if writer and writer < FORMAT_4:
            if not self._stack.engine:
                raise UnsafeEngine(
                    f"Terraform {release(writer)} wrote this state, and cannot read it after any later release has. "
                    "The migrated code needs 0.12: install Terraform 0.12, and name it with --engine"
                )
            return "~> 0.12.0", f"the state is from Terraform {release(writer)}, and the next release is 0.12"
        if writer:
            return release(writer), f"the state was written by Terraform {release(writer)}"
        if state.has_legacy_providers:
            return "~> 0.12.0", "the state was written by Terraform 0.12 or older"
        is_opentofu = OPENTOFU in (self._product, state.product)
        if not (self._stack.engine or is_opentofu or state.needs_recent_engine or self._looks_recent):
            raise UnsafeEngine(
                "nothing shows which release wrote this state, and Terraform 0.13 and older cannot read it once a "
                "later one has. Name the team's own with --engine, or in a .terraform-version file"
            )
        return "", ""

    def _may_write(self, version: Version, old: str, writer: Version | None) -> bool:
        if version < max(FORMAT_4, min(writer or FORMAT_4, READS_NEWER_STATE)):
            return False  # it could not read the state
        if not old:
            return self._required.allows_between(version, (*version[:2], version[2] + 1))
        constraint = Constraint(old)
        if self._stack.engine:  # the user knows the patch release
            return constraint.allows_between((*version[:2], 0), (version[0], version[1] + 1, 0))
        return all(clause.allows(version) for clause in constraint.clauses)

    def _described(self, engine: Terraform) -> str:
        version = self.version_of(engine)
        return f"{product(engine)} {release(version)}" if version else engine.name

    def _is_selected(self, engine: Terraform, version: Version) -> bool:
        def allows(constraint: Constraint) -> bool:
            return all(clause.allows(version) for clause in constraint.clauses)

        own = [selection for selection in self._selections if selection.engine in ("", product(engine))]
        is_selected = not own or any(allows(Constraint(text)) for one in own for text in one.constraints)
        return is_selected and allows(self._required)

    @cached_property
    def _selections(self) -> list[Selection]:
        found = _pin_files().selections(self._stack.root.path)
        return [selection for selection in found if not selection.problem]

    @cached_property
    def _required(self) -> Constraint:
        return required(self._module)

    @property
    def _has_upgraded(self) -> bool:
        """Whether the repository rules out the releases before 0.14."""
        selected = [Constraint(text) for selection in self._selections for text in selection.constraints]
        is_selected = bool(selected) and all(constraint.guarantees(READS_NEWER_STATE) for constraint in selected)
        return is_selected or self._required.guarantees(READS_NEWER_STATE)

    @property
    def _looks_recent(self) -> bool:
        """Whether the team's code has something that came with Terraform 0.14 or later.

        A lock file that is not committed may come from one person's `init` with a newer release.
        """
        return (
            bool(Git(self._stack.root.path).answer("ls-tree", "HEAD", "--", LOCK_FILE))
            or any(selection.text in _NEWEST_RELEASE for selection in self._selections)
            or any(map(_needs_0_14, [self._module, *self._called]))
        )

    @cached_property
    def _only_opentofu_reads(self) -> str:
        """What Terraform would pass over or reject."""
        names = self._module.folder.files
        for name in sorted(name for name in names if name.endswith((".tofu", ".tofu.json"))):
            if ".tf".join(name.rsplit(".tofu", 1)) not in names:
                return name
        return "state encryption" if any(settings_blocks(self._module, "encryption")) else ""

    @cached_property
    def _product(self) -> str:
        """Empty unless the repository shows which of the two runs this stack."""
        if self._only_opentofu_reads or "TF_ENCRYPTION" in {**os.environ, **dict(self._stack.env)}:
            return OPENTOFU
        locked = {
            name
            for name, host in ((TERRAFORM, "registry.terraform.io"), (OPENTOFU, "registry.opentofu.org"))
            if any(f'provider "{host}/' in file.text for file in self._module.lock_files)
        }
        selected = {selection.engine for selection in self._selections if selection.engine}
        return next((signs.pop() for signs in (selected, locked) if len(signs) == 1), "")

    @staticmethod
    def _at_hand(wanted: str) -> Iterator[Terraform]:
        """The one on PATH, then those such as terraform-0.13 beside it, then those that version managers keep."""
        for name in (_PROGRAMS[wanted], *_other_releases(os.environ.get("PATH", ""))):
            with suppress(TerraformError):
                if product(engine := Terraform(name)) == wanted:
                    yield engine


@cache
def _pin_files() -> PinFiles:
    return PinFiles(Repository())


@cache
def _other_releases(search_path: str) -> list[str]:
    names: list[str] = []
    for folder in filter(os.path.isabs, search_path.split(os.pathsep)):
        with suppress(OSError):
            names += (
                name for name in os.listdir(folder) if re.fullmatch(r"(terraform|tofu)[-_@]?v?[\d.]+(exe)?", name)
            )
    for variable, default, pattern in _VERSION_MANAGERS:
        names += glob(os.path.join(escape(os.environ.get(variable) or os.path.expanduser(default)), pattern))
    return sorted(set(names), key=lambda name: list(map(int, re.findall(r"\d+", name))), reverse=True)


@cache
def _version(program: str, folder: str) -> Version | None:
    quiet = quiet_environment({}) | {"TF_WORKSPACE": None}
    with suppress(TerraformError):
        # With no data folder, old releases do not start the providers to ask for their versions.
        done = Terraform(program).run(folder, "version", env=quiet | {"TF_DATA_DIR": os.devnull})
        if found := re.search(r"^(?:Terraform|OpenTofu) v(\d+\.\d+\.\d+)", done.stdout, re.MULTILINE):
            return parse_version(found[1])
    return None

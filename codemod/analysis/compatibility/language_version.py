"""Which Terraform and which provider render a block today. Provider 2.x runs on 0.11 too, so these are two questions.

A block that one run leaves must be left by the next. So nothing that a migration writes counts as a sign of 0.12,
and code without such a sign stays in doubt when the signs of 0.11 have been migrated away.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from codemod.analysis import providers
from codemod.analysis.compatibility import version_limits, versions
from codemod.analysis.compatibility.old_syntax import old_syntax
from codemod.analysis.module import Module
from codemod.analysis.remember import remembered
from codemod.archived import PROVIDER_NAME
from codemod.hcl.nodes import (
    Attribute,
    Block,
    Call,
    Conditional,
    For,
    Item,
    Node,
    Object,
    Parens,
    Ref,
    Tuple,
    top_block,
)
from codemod.hcl.scan import HclError
from codemod.hcl.template import Dialect

_PROVIDER_2 = (2, 0, 0)
_UNQUOTED_VALUE = re.compile(
    r"=(?>[ \t(\[]|/\*.*?\*/)*+(?:[a-z][\w-]*+[ \t]*+(?:[.(]|/\*)|(?:string|number|bool|any)\b)"
)


class LanguageVersion(NamedTuple):
    """Whether Terraform 0.11 runs a block, and its template dialect. None where the code does not say."""

    is_0_11: bool | None
    dialect: Dialect | None


def language_version(block: Block, module: Module) -> LanguageVersion:
    is_0_11 = True if block.blocks("vars") else False if any(map(_needs_0_12, block.children)) else None
    return _under_all_roots(module, is_0_11)


@remembered
def _under_all_roots(module: Module, is_0_11: bool | None) -> LanguageVersion:
    ways: dict[Module, list[Module]] = {root: [] for root in module.roots}  # the modules from each root down to it
    for member in module.lineage:
        for root in filter(ways.__contains__, member.roots):
            ways[root].append(member)
    cores, dialects = map(set, zip(*(_under(members, module, is_0_11) for members in ways.values()), strict=True))
    return LanguageVersion(*(found.pop() if len(found) == 1 else None for found in (cores, dialects)))


def _under(members: list[Module], module: Module, is_0_11: bool | None) -> LanguageVersion:
    limits = set(map(_provider_major, members))
    if 1 in limits:
        return LanguageVersion(True, Dialect.HIL)  # Terraform 0.12 cannot load provider 1.x
    if is_0_11 is None:
        is_0_11 = _runs_on_0_11(module, members)
    is_provider_2 = is_0_11 is False or 2 in limits
    return LanguageVersion(is_0_11, Dialect.HCL_2019 if is_provider_2 else None)


@remembered
def _provider_major(module: Module) -> int | None:
    """The major version of the provider, if the module's constraint allows only one."""
    if not module.folder.mentions_provider:
        return None
    limit = providers.constraint(module, PROVIDER_NAME)
    return 1 if not limit.allows_between(_PROVIDER_2) else 2 if limit.guarantees(_PROVIDER_2) else None


def _runs_on_0_11(module: Module, members: list[Module]) -> bool | None:
    if any(map(shows_0_12, members)):
        return False
    if any(map(_shows_0_11, members)) or any(
        limit.forbids(versions.FUNCTIONS) for limit in version_limits.of_lineage(module)
    ):
        return True
    # JSON is spelled alike in every version, and the tools that write it came after 0.11.
    return False if all(file.path.endswith(".json") for file in module.files) else None


def _needs_0_12(node: Node) -> bool:
    """Whether there is an expression outside quotes."""
    if isinstance(node, Attribute) and node.name == "depends_on":
        return False
    if isinstance(node, Item | Object | Tuple):
        return any(map(_needs_0_12, node.children))
    return isinstance(node, Call | Ref | Conditional | For | Parens)


@remembered
def shows_0_12(module: Module) -> bool:
    return _states_0_12(module) or _has_unquoted_expression(module)


def _states_0_12(module: Module) -> bool:
    if module.lock_files or providers.requirements(module, PROVIDER_NAME):
        return True
    required = versions.required(module)
    if required.guarantees(versions.FUNCTIONS) and not required.guarantees(versions.REMOVED):  # as migrations write
        return True
    return any(limit.guarantees(versions.FUNCTIONS) for limit in version_limits.in_version_files(module))


def _has_unquoted_expression(module: Module) -> bool:
    for file in module.files:
        for found in _UNQUOTED_VALUE.finditer(file.text):
            try:
                attribute = file.attribute_at(found.start())
                if attribute and not _may_be_generated(top_block(attribute)) and _needs_0_12(attribute):
                    return True
            except HclError:
                continue
    return False


def _may_be_generated(block: Block) -> bool:
    return block.type in ("locals", "removed") or block.labels[:1] in (("local_file",), ("cloudinit_config",))


def _shows_0_11(module: Module) -> bool:
    return any(piece.rejected_from == versions.FUNCTIONS for piece in old_syntax(module, may_be_0_11=True))

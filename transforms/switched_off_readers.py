"""Leaves a block whose readers would fail validation, which knows a local where it did not know the block."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import NamedTuple

from codemod.files import TEST_SUFFIXES
from codemod.hcl.nodes import Attribute, Block, Node, owner, top_block
from codemod.rewrite.draft import Draft, Remark
from codemod.rewrite.target import Refusal, Target
from codemod.terraform.validation import OTHER_WORKSPACE, Validation, in_each_workspace
from codemod.terraform.validation_functions import OPAQUE, UNKNOWN, Hidden, Value, is_empty

_TAKE_ANY_VALUE = ("terraform_data", "null_resource", "null_data_source", "template_file", "template_dir")
_META_ARGUMENTS = ("count", "for_each", "depends_on")
# Only code that takes a value apart can fail on a block that has instances.
_TAKES_APART = re.compile(r"\[(?!\*|count\.|each\.)|\.\d|\.vars\b|decode|split|lookup|file\(|to(?:number|bool)")


class Failure(NamedTuple):
    """An argument that validation accepted while the block was unknown, and now rejects or may reject."""

    attribute: Attribute
    workspace: str | None
    is_certain: bool = True  # False: that is for a provider, or a module from elsewhere, to say
    is_skipped_as_a_local: bool = False  # it is in a template_file with no known instance


def check_readers(draft: Draft, failures: list[Failure]) -> None:
    for attribute, workspace, is_certain, is_skipped_as_a_local in failures:
        reader = top_block(attribute)
        where = f"{attribute.name} at {draft.place(attribute)}"
        when = f" in {workspace} workspace" if workspace else ""
        if is_skipped_as_a_local:
            remark = Remark("T105", f"{where}, in a block that stays, passes validation{when}")
            draft.unless_migrated.append((draft.module, reader.address, remark))
        elif is_certain:
            raise Refusal("T105", f"validation would know the result{when}, and fail on {where}")
        else:
            draft.assume("T105", f"{where} passes validation with the empty value that it gets{when}")


def failures_of_readers(target: Target, unknown: Collection[Node] = ()) -> list[Failure]:
    """`unknown` has the expressions that will stay unknown in validation."""
    found: dict[Attribute, Failure] = {}
    attributes = _reading_attributes(target)
    for plain in in_each_workspace(target.module) if attributes else ():
        instances = plain.instances(target.address)
        if instances is UNKNOWN:
            continue
        is_off = instances == []
        before = Validation(target.module, plain.workspace, {target.address})
        after = Validation(target.module, plain.workspace, set(unknown), target.address if instances is OPAQUE else ())
        for attribute in attributes:
            if attribute not in found and (is_off or _may_be_idle(attribute, plain, instances is OPAQUE)):
                is_certain = _fails(attribute, before, after, is_off=is_off or instances is OPAQUE)
                if is_certain is not None:
                    found[attribute] = _failure(attribute, plain, is_certain=is_certain)
    return list(found.values())


def _reading_attributes(target: Target) -> list[Attribute]:
    """Those that refer to the block, directly or through locals. No other value is known in validation."""
    module = target.module
    if not target.is_multiple and not (
        module.may_be_called_with_count or module.mentions("count") or module.mentions("for_each")
    ):
        return []
    found = list(dict.fromkeys(map(owner, target.references)))
    seen = set(found)
    for attribute in found:
        if top_block(attribute).type == "locals":
            further = dict.fromkeys(map(owner, module.references(("local", attribute.name))))
            found += [other for other in further if other not in seen]
            seen.update(further)
    found = [a for a in found if a.name != "depends_on" and not a.source.path.endswith(TEST_SUFFIXES)]
    return found if target.is_multiple or any(_TAKES_APART.search(item.text) for item in found) else []


def _may_be_idle(attribute: Attribute, validation: Validation, needs_hidden_switch: bool) -> bool:
    """Whether the plan may never have evaluated it. Code that it did evaluate works with the block's value."""
    module, address = validation.module, top_block(attribute).address
    if needs_hidden_switch:  # what turns the block off is not worked out, so it must be able to turn this off too
        return validation.instances(address) in (OPAQUE, [])
    return module.may_be_called_with_count or module.is_multiple(address)


def _fails(attribute: Attribute, before: Validation, after: Validation, *, is_off: bool) -> bool | None:
    """True if it surely fails, False if that cannot be told, and None if it passes."""
    reader = top_block(attribute)
    for scope in after.scopes(attribute):
        value, failures = after.attempt(attribute.value, scope)
        is_idle = is_off and is_empty(value) and after.instances(reader.address) in (OPAQUE, [])
        if not failures and not is_idle and reader.type != "module":
            continue
        old_value, old_failures = before.attempt(attribute.value, scope) if before.scopes(attribute) else (UNKNOWN, [])
        if set(failures) - set(old_failures):
            return True
        if value is UNKNOWN or value == old_value or attribute.name in _META_ARGUMENTS:
            continue
        call = after.module.call(reader.labels[0]) if reader.type == "module" else None
        if call and call.target:
            variables = call.target.definitions(("var", attribute.name))
            if any(_rejects(block, value, Validation(call.target, after.workspace)) for block in variables):
                return True
        elif is_idle and reader.labels[0] not in _TAKE_ANY_VALUE:
            return False
    return None


def _rejects(variable: Block, value: Value, validation: Validation) -> bool:
    """A variable is unknown inside its module, but its own type and rules are checked against what it is given."""
    declared, nullable = (node.text if (node := variable.get(name)) else "" for name in ("type", "nullable"))
    if value is None and nullable == "false":
        return not variable.get("default")
    if value == "" and declared in ("number", "bool"):
        return True
    conditions = filter(None, (rule.get("condition") for rule in variable.blocks("validation")))
    scope = {"var": {ref.address[-1]: UNKNOWN for ref in variable.references} | {variable.labels[0]: value}}
    results = (validation.attempt(condition, scope) for condition in conditions)
    return any(failed or result is False or (result is OPAQUE and is_empty(value)) for result, failed in results)


def _failure(attribute: Attribute, validation: Validation, *, is_certain: bool) -> Failure:
    reader = top_block(attribute)
    is_rendered = reader.labels[:1] == ("template_file",) and attribute.name not in _META_ARGUMENTS
    instances = validation.instances(reader.address) if is_rendered else [{}]
    name = validation.workspace.name
    workspace = None if not validation.workspace.is_read else name if name == OTHER_WORKSPACE else f"the {name}"
    return Failure(attribute, workspace, is_certain, isinstance(instances, Hidden) or not instances)

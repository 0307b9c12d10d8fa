"""What fails validation once it knows a local, where it did not know the block."""

from collections.abc import Collection, Iterator

from codemod.analysis.expressions.local_edits import edits_that_remove_instances
from codemod.analysis.expressions.validation import OTHER_WORKSPACE, Validation, in_each_workspace
from codemod.archived import TEMPLATE_DIR, TEMPLATE_FILE
from codemod.engine.facts import ValidationFailure
from codemod.engine.target import Target
from codemod.hcl.evaluation.values import OPAQUE, UNKNOWN, Hidden, Value, is_empty
from codemod.hcl.nodes import Attribute, Block, Node, top_block

_TAKE_ANY_VALUE = ("terraform_data", "null_resource", "null_data_source", TEMPLATE_FILE, TEMPLATE_DIR)
_META_ARGUMENTS = ("count", "for_each", "depends_on")


def failures_of_consumers(
    target: Target, attributes: list[Attribute], unknown: Collection[Node] = ()
) -> list[ValidationFailure]:
    """The attributes that would fail validation. `unknown` has the expressions that will stay unknown in validation."""
    found: dict[Attribute, ValidationFailure] = {}
    for plain in in_each_workspace(target.module):
        for failure in (*_today(target, attributes, plain, unknown), *_once_off(target, attributes, plain, unknown)):
            if (other := found.get(failure.attribute)) is None or _weight(failure) > _weight(other):
                found[failure.attribute] = failure
    return list(found.values())


def _weight(failure: ValidationFailure) -> tuple[bool, bool]:
    return not failure.edited_local, failure.is_flag


def _today(
    target: Target, attributes: list[Attribute], plain: Validation, unknown: Collection[Node]
) -> Iterator[ValidationFailure]:
    instances = plain.instances(target.address)
    if instances is UNKNOWN:
        return
    is_off = instances == []
    before = Validation(target.module, plain.workspace, {target.address})
    after = Validation(target.module, plain.workspace, set(unknown), target.address if instances is OPAQUE else ())
    for attribute in attributes:
        if is_off or _may_be_idle(attribute, plain, instances is OPAQUE):
            is_certain = _fails(attribute, before, after, is_off=is_off or instances is OPAQUE)
            if is_certain is not None:
                yield _failure(attribute, plain, is_certain=is_certain)


def _once_off(
    target: Target, attributes: list[Attribute], plain: Validation, unknown: Collection[Node]
) -> Iterator[ValidationFailure]:
    """The failures once an edit to a local leaves the block no instances.

    A consumer that keeps an instance is left out: it fails in the old code too.
    """
    for edit in edits_that_remove_instances(plain, target.address):
        before, after = plain.after(edit, {target.address}), plain.after(edit, set(unknown))
        for attribute in attributes:
            instances = after.instances(top_block(attribute).address)
            if isinstance(instances, Hidden) or not instances:
                is_certain = _fails(attribute, before, after, is_off=True)
                if is_certain is not None:
                    failure = _failure(attribute, after, is_certain=is_certain)
                    yield failure._replace(edited_local=edit.name, is_flag=edit.is_flag and instances == [])


def _may_be_idle(attribute: Attribute, validation: Validation, has_unknown_count: bool) -> bool:
    """Whether the plan may never have evaluated it. Code that it did evaluate works with the block's value."""
    module, address = validation.module, top_block(attribute).address
    if has_unknown_count:  # the block's count is unknown, so this one's must be too, or be 0
        return validation.instances(address) in (OPAQUE, [])
    is_only_validated = validation.workspace.is_read and validation.workspace.name == "default"
    return is_only_validated or module.may_have_no_instances or module.is_optional(address)


def _fails(attribute: Attribute, before: Validation, after: Validation, *, is_off: bool) -> bool | None:
    """True if an attribute surely fails validation, False if that cannot be told, and None if it passes."""
    consumer, old = top_block(attribute), list[tuple[Value, list[Node]]]()
    for scope in after.scopes(attribute):
        value, failures = after.attempt(attribute.value, scope)
        is_idle = is_off and is_empty(value) and after.instances(consumer.address) in (OPAQUE, [])
        if attribute.name == "count" and (value is None or (isinstance(value, int) and value < 0)):
            return True if before.value(attribute.value) is UNKNOWN else None
        may_be_rejected = (is_idle or consumer.type == "module") and value is not UNKNOWN
        if not failures and not may_be_rejected:
            continue
        old = old or [before.attempt(attribute.value, old_scope) for old_scope in before.scopes(attribute)]
        if set(failures).difference(*(old_failures for _, old_failures in old)):
            return True
        if value is UNKNOWN or any(value == old_value for old_value, _ in old) or attribute.name in _META_ARGUMENTS:
            continue
        call = after.module.call(consumer.labels[0]) if consumer.type == "module" else None
        if call and call.target:
            variables = call.target.definitions(("var", attribute.name))
            if any(_rejects(block, value, Validation(call.target, after.workspace)) for block in variables):
                return True
        elif is_idle and consumer.labels[0] not in _TAKE_ANY_VALUE:
            return False
    return None


def _rejects(variable: Block, value: Value, validation: Validation) -> bool:
    """Whether a variable's type or validation rules reject a value. Inside its module the variable is unknown."""
    declared, nullable = (node.text if (node := variable.get(name)) else "" for name in ("type", "nullable"))
    if value is None and nullable == "false":
        return not variable.get("default")
    if value == "" and declared in ("number", "bool"):
        return True
    conditions = filter(None, (rule.get("condition") for rule in variable.blocks("validation")))
    scope = {"var": {ref.address[-1]: UNKNOWN for ref in variable.references} | {variable.labels[0]: value}}
    results = (validation.attempt(condition, scope) for condition in conditions)
    return any(failed or result is False or (result is OPAQUE and is_empty(value)) for result, failed in results)


def _failure(attribute: Attribute, validation: Validation, *, is_certain: bool) -> ValidationFailure:
    consumer = top_block(attribute)
    is_rendered = consumer.labels[:1] == (TEMPLATE_FILE,) and attribute.name not in _META_ARGUMENTS
    instances = validation.instances(consumer.address) if is_rendered else [{}]
    name = validation.workspace.name
    workspace = None if not validation.workspace.is_read else name if name == OTHER_WORKSPACE else f"the {name}"
    return ValidationFailure(attribute, workspace, is_certain, isinstance(instances, Hidden) or not instances)


def may_know_instances(target: Target) -> bool:
    """Whether validation can count the block's instances, today or once an edit to a local leaves it none."""
    return any(
        validation.instances(target.address) is not UNKNOWN
        or any(edits_that_remove_instances(validation, target.address))
        for validation in in_each_workspace(target.module)
    )


def fails_at_index_zero(target: Target) -> bool:
    arguments = list(filter(None, map(target.get, ("source_dir", "destination_dir", "vars"))))
    for validation in in_each_workspace(target.module):
        if validation.instances(target.address) is OPAQUE:
            return True
        for each in (validation, *map(validation.after, edits_that_remove_instances(validation, target.address))):
            for node in arguments:
                if set(each.attempt(node, {"count": {"index": 0}})[1]) - set(each.attempt(node, {})[1]):
                    return True
    return False

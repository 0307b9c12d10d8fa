"""Whether a result that is made from a secret would show it in the address of an instance."""

from __future__ import annotations

import re

from codemod.analysis.dependencies.flow import Sink
from codemod.analysis.expressions.secrets import may_be_secret
from codemod.analysis.expressions.values import ANY, Origin, is_call, key_patterns, origins, patterns
from codemod.engine.context import Context
from codemod.engine.fix import Fix
from codemod.hcl.nodes import For, Node, Ref

_FIELD = re.compile(r"""([^\s"':,{]+)["']?[ \t]*:[ \t"']+[^:,]*\Z""")  # the line so far, in YAML or JSON


def may_show_a_secret(context: Context, fix: Fix, sinks: list[Sink]) -> bool:
    fields = _secret_fields(context, fix)
    return fields != set() and not all(_has_plain_keys(sink, fields) for sink in sinks)


def _secret_fields(context: Context, fix: Fix) -> set[str] | None:
    """The fields of the document that the template puts a secret in. None if one may stand anywhere."""
    module, target, usages = context.module, context.target, fix.template_usages
    if not usages or not all(usage.complete for usage in usages) or may_be_secret(target.get("template"), module):
        return None
    plain = {entry.name for entry in target.var_entries if not may_be_secret(entry.value, module)}
    uses = (ref for usage in usages for name, refs in usage.uses.items() if name not in plain for ref in refs)
    found = [_FIELD.search(ref.source.text[: ref.start].rpartition("\n")[2]) for ref in uses]
    return {field[1] for field in found if field} if all(found) else None


def _has_plain_keys(sink: Sink, fields: set[str] | None) -> bool:
    if sink.attribute.parent is not sink.block:  # the keys of a dynamic block are in no address
        return True
    collections = origins(sink.attribute.value, sink.module, inputs=True)
    is_map = not any(is_call(node, "toset") for node in sink.attribute.walk())
    return sink.block.type != "import" and all(_keys_are_plain(found, fields, is_map=is_map) for found in collections)


def _keys_are_plain(collection: Origin, fields: set[str] | None, *, is_map: bool) -> bool:
    node, module, keys = collection
    if not isinstance(node, For) or node.key is None or keys:
        is_spelled_out = _is_input(node) or not any(ANY in text for text in key_patterns(collection))
        return is_spelled_out or (is_map and fields is not None and _is_decoded(node))
    for key, scope, path in origins(node.key, module, inputs=True):
        if _is_decoded(key) and path:
            is_plain = fields is not None and path[-1] is not None and fields.isdisjoint(path)
        elif isinstance(key, Ref) and key.binder() is node and node.collection:  # the key of what is looped over
            outer = origins(node.collection, module, inputs=True)
            is_plain = all(_keys_are_plain(found, fields, is_map=is_map) for found in outer)
        else:
            is_plain = _is_input(key) or not (path or any(ANY in text for text in patterns(key, scope)))
        if not is_plain:
            return False
    return True


def _is_input(node: Node) -> bool:
    """What the repository gives a variable is listed beside it."""
    return isinstance(node, Ref) and node.root == "var"


def _is_decoded(node: Node) -> bool:
    return is_call(node, "jsondecode", "yamldecode")

"""Generates data sources that take a path out of a collection which also holds a rendered value."""

from .scope import Value
from .switches import unguarded

NODE = "{ key = KEY, text = TEXT }"
# Each has a local, a data source's for_each, and its filename. FIELD is `key` or `text`, and HELD is the local.
BY_FIELD = (
    (f"{{ web = {NODE} }}", "HELD", "each.value.FIELD"),
    (f"{{ web = {NODE} }}", "HELD", "HELD[each.key].FIELD"),
    (f"{{ web = {NODE} }}", "HELD", 'lookup(each.value, "FIELD", "")'),
    (f"{{ web = {NODE} }}", "{ for name, node in HELD : name => node.FIELD }", "each.value"),
    (f"{{ web = {NODE} }}", "", "values(HELD)[0].FIELD"),
    (f"{{ web = {NODE} }}", "", "HELD[keys(HELD)[0]].FIELD"),
    (f"[[{NODE}], []]", "", "flatten(HELD)[0].FIELD"),
    (f"[{NODE}]", "", "one(HELD).FIELD"),
    (f"[{NODE}]", "", 'join("", HELD[*].FIELD)'),
    (f"[{NODE}]", "", "element(concat(HELD, []), 0).FIELD"),
    (f"[{NODE}]", "", 'join("", [for node in HELD : node.FIELD])'),
    (NODE, "", 'merge(HELD, { other = "x" }).FIELD'),
    (NODE, "", "try(HELD.FIELD, HELD.key)"),
    (NODE, "", "true ? HELD.FIELD : HELD.text"),
    (NODE, "", "coalesce(HELD.FIELD, HELD.text)"),
)
# These never give the text to the instance `web`.
BESIDE_THE_TEXT = (
    ("[TEXT, KEY]", "", "HELD[1]"),
    ("[TEXT, KEY]", "", "element(HELD, 1)"),
    ("[TEXT, KEY]", "", "reverse(HELD)[0]"),
    ("{ (KEY) = TEXT }", "", "keys(HELD)[0]"),
    ("{ web = TEXT }", "HELD", '"${KEY}${substr(each.key, 0, 0)}"'),
    ("{ key = TEXT }", "", "merge(HELD, { key = KEY }).key"),
    ("{ web = KEY, other = TEXT }", "HELD", "each.value"),
)


def reader_of_collection(scope, value):
    """Returns the content of a file. If the value is a path, that may be the file; otherwise the file is fixed."""
    name = scope.name("reader")
    key, code = f'"${{path.module}}/{name}.key"', unguarded(value).code
    is_path = value.is_path and not value.guard
    text = code if is_path else f'"${{path.module}}/{name}.key${{substr({code}, 0, 0)}}"'
    if scope.chance(0.15):
        for_each, filename = "", _argument_read_back(scope, key, text)
    else:
        held, for_each, filename = scope.pick(*BY_FIELD, *BESIDE_THE_TEXT)
        local = scope.local(held.replace("KEY", key).replace("TEXT", text))
        filename = filename.replace("FIELD", scope.pick("key", "text")).replace("KEY", key).replace("HELD", local)
        for_each = for_each and f"for_each = {for_each.replace('FIELD', 'key').replace('HELD', local)}"
    address = scope.declare("data.local_file", name, for_each, f"filename = {filename}", files={f"{name}.key": "k"})
    return Value(f'{address}["web"].content' if for_each else f"{address}.content", known=False)


def _argument_read_back(scope, key, text):
    """A deferred data source keeps its own arguments known."""
    part = ("part {", f"  filename = {key}", f"  content = {text}", "}")
    address = scope.declare("data.cloudinit_config", scope.name("lookup"), "gzip = false", 'boundary = "b"', *part)
    through = scope.pick("boundary", "rendered")
    return f'"${{{key}}}${{substr({address}.{through}, 0, 0)}}"'

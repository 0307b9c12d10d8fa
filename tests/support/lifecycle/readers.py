"""Generates the code that uses a rendered value, down to a resource or an output where a change shows."""

from .collection_readers import reader_of_collection
from .inputs import data_source, database
from .scope import Scope, Value, argument, optional
from .switches import guard_line, unguarded

FUNCTIONS = ("base64encode({})", "trimspace({})", 'coalesce({}, "none")', "sha1({})", '"<${{{}}}>"', "[{}][0]")


def read(scope, address, value):
    if value.is_path:
        return scope.pick(file_reader, through_collection)(scope, value)
    if scope.chance(0.35):
        value = carried(scope, value)
    weights = {server: 5, through_data_source: 6, output: 4, sibling_key: 2, nested_block: 1, written_file: 1}
    weights |= {through_collection: 6}
    if value.known:
        weights |= {instances: 2}
    if not scope.parent:
        weights |= {child_module: 2} | ({back_into_network: 3} if scope.networks else {})
    if scope.chance(0.15):
        return through_data_source(scope, scope.pick(value, Value('"fixed"')), optional(f"depends_on = [{address}]"))
    return scope.weighted(weights)(scope, value)


def carried(scope, value):
    if scope.chance(0.5):
        return value._replace(code=scope.pick(*FUNCTIONS).format(value.code), is_json=False)
    value = unguarded(value)
    holder, step = scope.pick(("{}", ""), ("{}", ""), ("{{ text = {} }}", ".text"), ("[{}]", "[0]"))
    return value._replace(code=scope.local(holder.format(value.code)) + step)


def server(scope, value):
    name = scope.name("server")
    code = f"jsondecode({value.code})" if value.is_json and scope.chance(0.4) else value.code
    rule = scope.weighted({"": 12, "create_before_destroy = true": 5, "ignore_changes = [input]": 1, "trigger": 1})
    if rule == "trigger":
        rule = f"replace_triggered_by = [{database(scope)}]"
    use = f"{scope.weighted({'triggers_replace': 4, 'input': 1})} = {code}"
    lifecycle = optional(f"lifecycle {{ {rule} }}") if rule else None
    address = scope.declare("terraform_data", name, guard_line(value), use, lifecycle)
    if scope.chance(0.05):
        scope.add(scope.name("move"), "moved", f"from = terraform_data.earlier_{name}", f"to = {address}")


def behind(address, attribute, value):
    return Value(f"{address}{'[0]' if value.guard else ''}.{attribute}", known=False, guard=value.guard)


def through_data_source(scope, value, *lines):
    address = data_source(scope, value.code, guard_line(value), *lines)
    server(scope, behind(address, "rendered", value))


def through_collection(scope, value):
    server(scope, reader_of_collection(scope, value))


def file_reader(scope, value):
    address = scope.declare("data.local_file", scope.name("reader"), guard_line(value), f"filename = {value.code}")
    server(scope, behind(address, "content", value))


def output(scope, value):
    code = scope.pick("{}", "{}", '{{ text = {}, name = "web" }}', "[{}]").format(unguarded(value).code)
    scope.output(code, optional("sensitive = true") if scope.chance(0.1) else None)


def sibling_key(scope, value):
    """Only the other key of a local is read, so nothing here depends on the template's value."""
    pair = scope.local(f'{{ text = {unguarded(value).code}, name = "web" }}')
    address = data_source(scope, f"{pair}.name")
    scope.pick(server, instances)(scope, Value(f"{address}.rendered"))


def instances(scope, value):
    code = unguarded(value).code
    line = scope.pick(
        f"for_each = toset([md5({code})])",
        f"for_each = {{ web = {code} }}",
        f'for_each = {{ for item in [{{ name = "web", text = {code} }}] : item.name => item.text }}',
        f'for_each = {{ for item in toset([{{ name = "web", text = {code} }}]) : item.name => item.text }}',
        f'count = {code} == "" ? 0 : 1',
    )
    use = "triggers_replace = each.value" if line.startswith("for_each") else None
    scope.declare("terraform_data", scope.name("server"), line, use)


def nested_block(scope, value):
    parts = scope.pick("[{}]", "{{ a = {} }}", "toset([{}])").format(value.code)
    dynamic = ('dynamic "part" {', f"  for_each = {parts}", '  content { content = "#${part.value}" }', "}")
    kind = scope.pick("data.cloudinit_config", "data.template_cloudinit_config")
    address = scope.declare(kind, scope.name("parts"), guard_line(value), "gzip = false", *dynamic)
    scope.pick(server, output)(scope, behind(address, "rendered", value))


def written_file(scope, value):
    name = scope.name("copy")
    path = f'filename = "${{path.root}}/copies/{name}"'
    address = scope.declare("local_file", name, guard_line(value), path, argument("content", value.code))
    if scope.chance(0.5):
        output(scope, behind(address, scope.pick("content", "content_md5"), value))


def child_module(scope, value):
    child, value = Scope(scope.random, scope), unguarded(value)
    if value.known and scope.chance(0.6):
        collection = scope.pick("set", "list")
        items = child.parameter(
            f'[{{ name = "web", text = {value.code} }}]',
            f"type = {collection}(object({{ name = string, text = string }}))",
        )
        each = f"for_each = {{ for item in {items} : item.name => item }}"
        child.declare("terraform_data", child.name("server"), each, "triggers_replace = each.value.text")
    else:
        passed = value._replace(code=child.parameter(value.code, "type = string"))
        scope.pick(server, through_data_source)(child, passed)
        if scope.chance(0.5):
            output(scope, Value(f"module.{child.module}.{child.output(passed.code)}"))
    child.call()


def back_into_network(scope, value):
    """The module that gave the template a value also takes one: no cycle, unless something waits for all of it."""
    network = scope.pick(*scope.networks)
    address = data_source(scope, unguarded(value).code)
    server(network, Value(network.parameter(f"{address}.rendered")))

"""Makes a small, valid stack from a seed."""

from random import Random

from .inputs import any_input, database
from .readers import instances, output, read, server
from .scope import Scope, Value, optional
from .stack import Block, Line, Stack
from .switches import Switch, any_switch, reference, unguarded
from .templates import any_template, template_file

LATER_CHANGES = 2


def generate(seed):
    root = Scope(Random(seed))
    library = ""
    if root.chance(0.35):
        child = Scope(root.random, root)
        child.is_library = root.chance(0.35)
        library = child.folder if child.is_library else ""
        (hashing_library if library and root.chance(0.15) else called_module)(child)
    if not root.blocks or (not library and root.chance(0.25)):
        templates_with_readers(root)
    if not library and root.chance(0.3):
        root.pick(whole_block_reader, whole_block_reader, example_caller, nested_modules)(root)
    for network in root.networks:
        network.call()
    return Stack(seed, tuple(root.blocks), later_changes(root), library)


def templates_with_readers(scope):
    """Returns the last template's value."""
    for _ in range(scope.pick(1, 1, 1, 2)):
        address, value = any_template(scope)
        for _ in range(scope.pick(0, 1) if scope.parent else scope.pick(1, 1, 2)):
            read(scope, address, value)
        if not value.is_path and "template_dir" not in address:
            scope.texts.append(unguarded(value))
    return value


def called_module(child):
    root = child.parent
    value = unguarded(templates_with_readers(child))
    # Two instances of a module would write the same files.
    writes_files = any("path.root" in block.code() for block in child.blocks)
    switch = any_switch(root, 0.35)
    if writes_files and switch.key != "[0]":
        switch = Switch()
    order = optional(f"depends_on = [{database(root)}]") if root.chance(0.1) else None
    address = f"module.{child.module}"
    value = value._replace(known=value.known and not order)
    if root.chance(0.25):
        name = child.output(f'{{ text = {value.code}, name = "web" }}')
        if not switch.line:
            instances(root, Value(f"{address}.{name}.name"))
        name += ".text"
    else:
        name = child.output(value.code)
    child.call(switch.line, order)
    value = reference(root, address, name, switch, value)
    read(root, address, value)


def hashing_library(child):
    """A library whose template gives another text each time, called twice with the same values."""
    root, name = child.parent, child.name("auth")
    call = child.pick("bcrypt(password, 4)", "uuid()")
    lines = (f'template = file("${{path.module}}/{name}.tpl")', 'vars = { password = "one" }')
    address = child.declare("data.template_file", name, *lines, files={f"{name}.tpl": f"admin:${{{call}}}\n"})
    text, again = child.output(f"{address}.rendered"), root.name("again")
    child.call()
    root.add(again, f'module "{again}"', f'source = "./{child.module}"')
    root.output(f"[length(module.{child.module}.{text}), length(module.{again}.{text})]")


def example_caller(root):
    """The root module is also called, by an example that nobody applies."""
    name = root.name("example")
    root.blocks.append(Block("examples/basic/", name, f'module "{name}"', (Line('source = "../.."'),), {}))


def nested_modules(root):
    """A value goes down two modules into a template, and its text comes up again."""
    outer = Scope(root.random, root)
    inner = Scope(root.random, outer)
    source = any_input(root)
    inner.texts.append(source._replace(code=inner.parameter(outer.parameter(source.code))))
    _, value = template_file(inner)
    value = unguarded(value)
    name = outer.output(f"module.{inner.module}.{inner.output(value.code)}")
    inner.call()
    outer.call()
    read(root, f"module.{outer.module}", value._replace(code=f"module.{outer.module}.{name}"))


def whole_block_reader(root):
    """Reads a block other than by its `rendered`: through an alias, its instances, or its arguments."""
    address, _ = template_file(root)
    first_line = next(block for block in root.blocks if address.endswith(f".{block.name}")).lines[0].text
    alias = root.local(address) if root.chance(0.5) else address
    if first_line.startswith("template"):
        code = root.pick(
            "{}.rendered", 'lookup({}, "rendered")', "length({}.vars)", "[for item in [{}] : item.rendered][0]"
        )
    else:
        code = root.pick("length({})", "{{ for key, item in {} : key => item.rendered }}", "[for key, _ in {} : key]")
    value = Value(f"jsonencode({code.format(alias)})", known=False)
    # The provider takes the mark off `rendered` alone.
    root.pick(server, server if ".vars" in code else output)(root, value)


def later_changes(root):
    """An update in place comes first where there is one: it is the change that should replace nothing."""
    changes = list(root.changes)
    root.random.shuffle(changes)
    updates = [change for change in changes if change.owner.startswith("size")][:1]
    updates += [change for change in changes if change.action == "flip" or change.owner.startswith("release")][:1]
    return tuple((updates + [change for change in changes if change not in updates])[:LATER_CHANGES])

"""Generates the blocks of the template provider. Each function returns an address and a value to read."""

import json

from .inputs import any_input, database, secret
from .scope import Value, argument, optional
from .stack import KEY_FILE_TEXT
from .switches import any_switch, reference

USES = ("${%s}", "${%s}", "${%s}", "${upper(%s)}", '${%s == "true" ? 1 : 0}', "${length(%s)}")
WRAPPERS = {"%s": 12, "chomp(%s)": 1, "trimspace(%s)": 1, '"${%s} "': 1, r'replace(%s, "\r\n", "\n")': 1}


def any_template(scope):
    weights = {template_file: 12, cloudinit: 2, path_of_written_file: 1}
    if not any('"template_dir"' in block.header for block in scope.blocks):
        weights[template_dir] = 3
    return scope.weighted(weights)(scope)


def template_vars(scope, switch):
    """Returns the lines of `vars`, a JSON template that uses most of them, and whether all are known."""
    if scope.chance(0.07):
        code = scope.variable("settings", "map(string)", {"a": "1"}, {"a": "2", "b": "3"}, sensitive=scope.chance(0.6))
        return [f"vars = {code}"], '["${a}"]', True
    values = {key: any_input(scope) for key in "abc"[: scope.pick(1, 1, 2, 2, 3)]}
    if switch.own_value and scope.chance(0.6):
        values["own"] = Value(switch.own_value, known="triggers_replace" not in switch.own_value)
    used = [key for key in values if scope.chance(0.75)]
    text = "[" + ", ".join(scope.pick(f'"{scope.pick(*USES) % key}"', f"${{jsonencode({key})}}") for key in used) + "]"
    known = all(value.known for value in values.values())
    if not switch.own_value and scope.chance(0.15):
        shared = scope.local("{ " + ", ".join(f"{key} = {value.code}" for key, value in values.items()) + " }")
        return ["vars = " + scope.pick(shared, f'merge({shared}, {{ z = "z" }})')], text, known
    lines = [
        argument(key, value.code, "  ") if key in used else optional(f"  {key} = {value.code}")
        for key, value in values.items()
    ]
    return ["vars = {", *lines, "}"], text, known


def depends_on(scope):
    return optional(f"depends_on = [{database(scope)}]") if scope.chance(0.15) else None


def template_file(scope):
    name, switch = scope.name("boot"), any_switch(scope, 0.45)
    lines, text, known = template_vars(scope, switch)
    files = {}
    form = scope.weighted({"file": 10, "inline": 5, "variable": 2, "secret path": 1})
    if form == "inline":
        template = json.dumps(text).replace("${", "$${")
    elif form == "variable":
        template = scope.variable("text", "string", "[1]", "[2]")
    else:
        files = {f"{name}.tpl": text + "\n"}
        scope.may_change("edit", name, f"{name}.tpl")
        stem = name
        if form == "secret path":
            hidden = secret(scope)
            stem, known = f"{name}${{substr({hidden.code}, 0, 0)}}", known and hidden.known
        template = scope.weighted(WRAPPERS) % f'file("${{path.module}}/{stem}.tpl")'
    kind = scope.weighted({"data.template_file": 12, "template_file": 1})
    order = depends_on(scope)
    address = scope.declare(kind, name, switch.line, f"template = {template}", *lines, order, files=files)
    if scope.chance(0.04):
        scope.add(scope.name("move"), "moved", f"from = {kind}.earlier_{name}", f"to = {address}")
    attribute = scope.weighted({"rendered": 12, "id": 1})
    known = known and not order and kind.startswith("data.") and "node" not in switch.line
    return address, reference(scope, address, attribute, switch, Value("", known, is_json=attribute == "rendered"))


def cloudinit(scope):
    switch, content = any_switch(scope, 0.3), any_input(scope)
    kind = scope.pick("data.template_cloudinit_config", "template_cloudinit_config")
    part = ("part {", argument("content", f'"#${{{content.code}}}"', "  "), "}")
    address = scope.declare(kind, scope.name("init"), switch.line, optional("gzip = false"), *part, depends_on(scope))
    return address, reference(scope, address, "rendered", switch, Value("", known=False))


def path_of_written_file(scope):
    """A template whose depends_on alone keeps a data source from reading a file too early."""
    name = scope.name("note")
    path = f'"${{path.root}}/notes/{name}"'
    content = scope.variable("note", "string", "first", "second")
    writer = scope.declare("local_file", name, f"filename = {path}", argument("content", content))
    lines = ('template = "$${path}"', f"vars = {{ path = {path} }}", f"depends_on = [{writer}]")
    address = scope.declare("data.template_file", scope.name("where"), *lines)
    return address, Value(f"{address}.rendered", known=False, is_path=True)


def template_dir(scope):
    name, switch = scope.name("conf"), any_switch(scope, 0.35)
    lines, text, _ = template_vars(scope, switch)
    files = {f"{name}/a.conf": text + "\n", f"{name}/sub/b.conf": "plain\n"}
    if lines[0] == "vars = {" and scope.chance(0.1):
        files |= {f"{name}.key": KEY_FILE_TEXT, f"{name}/tls.pem": "${file(key)}"}
        lines.insert(1, f'  key = "${{path.module}}/{name}.key"')
    scope.may_change("edit", name, f"{name}/a.conf")
    scope.may_change("add", name, f"{name}/c.conf")
    scope.may_change(scope.pick("rename", "rename", "delete"), name, f"{name}/sub/b.conf")
    instance = "/${count.index}" if switch.line.startswith("count") else "/${each.key}" if switch.line else ""
    paths = (f'source_dir = "${{path.module}}/{name}"', f'destination_dir = "${{path.root}}/out{instance}"')
    address = scope.declare("template_dir", name, switch.line, *paths, *lines, depends_on(scope), files=files)
    if not switch.line and not scope.parent and scope.chance(0.4):
        scope.declare("terraform_data", scope.name("watcher"), f"input = {address}.id")
    value = reference(scope, address, "destination_dir", switch, Value("", known=False))
    if (value.guard or not switch.line) and scope.chance(0.25):
        value = value._replace(code=f'"${{{value.code}}}/a.conf"', is_path=True)
    return address, value

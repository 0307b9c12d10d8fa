"""Generates what goes into a template: plain values, secrets, and attributes of other blocks."""

from .scope import Scope, Value, argument


def any_input(scope):
    weights = {literal: 2, variable: 3, secret: 4, resource_attribute: 6, data_source_attribute: 1}
    weights |= {rewritten_file: 0.7}
    weights |= {from_caller: 5} if scope.parent else {module_output: 3}
    if scope.texts:
        weights[earlier_text] = 5
    value = scope.weighted(weights)(scope)
    if scope.chance(0.2):
        return value._replace(code=scope.local(value.code))
    if scope.chance(0.1):
        pair = scope.local(f"{{ used = {value.code}, other = {scope.pick(secret, resource_attribute)(scope).code} }}")
        return value._replace(code=f"{pair}.used")
    return value


def literal(scope):
    return Value(scope.pick('"web"', "80", "true", '""', "1.50"))


def variable(scope):
    return Value(
        scope.variable(
            *scope.pick(("env", "string", "dev", "prod"), ("port", "number", 80, 443), ("debug", "bool", True, False))
        )
    )


def secret(scope):
    if scope.chance(0.25):
        name = scope.name("key")
        path = f'filename = "${{path.root}}/keys/{name}"'
        return Value(scope.declare("local_sensitive_file", name, path, 'content = "k"') + ".content", known=False)
    code = scope.variable("password", "string", "one", "two", sensitive=True)
    return Value(scope.pick(code, code, code, f'"u:${{{code}}}"', f"upper({code})"))


def database(scope):
    """The address of a resource that a variable updates in place."""
    if scope.resources and scope.chance(0.5):
        return scope.pick(*scope.resources)
    size = scope.variable("size", "string", "small", "big")
    address = scope.declare("terraform_data", scope.name("db"), argument("input", size), 'triggers_replace = "zone"')
    scope.resources.append(address)
    return address


def resource_attribute(scope):
    # An id is random, but its ninth character is always a dash.
    form = scope.weighted({"substr({}.id, 8, 1)": 3, "{}.triggers_replace": 3, "{}.output": 2, "{}.input": 1})
    return Value(form.format(database(scope)), known=False)


def rewritten_file(scope):
    """The text of a file that apply writes anew for each release, after the plan has read it."""
    name, release = scope.name("stamp"), scope.variable("release", "string", "one", "two")
    path = f"${{path.module}}/{name}.txt"
    direct, scripted = f"echo ${{{release}}} > {path}", f"sh ${{path.module}}/{name}.sh ${{{release}}}"
    provisioner = f'provisioner "local-exec" {{ command = "{scope.pick(direct, scripted)}" }}'
    files = {f"{name}.txt": "one\n", f"{name}.sh": f'cd "$(dirname "$0")"\necho "$1" > {name}.txt\n'}
    lines = ('input = ""', f"triggers_replace = {release}", provisioner)
    after = scope.local(scope.declare("terraform_data", name, *lines, files=files) + ".input")
    read = scope.pick('trimspace(file("%s"))', 'filemd5("%s")') % path
    return Value(f'"${{{release}}}${{{after}}}${{{read}}}"')


def data_source(scope, content, *lines):
    """The address of a data source whose `rendered` holds content."""
    part = ("part {", argument("content", f'"#${{{content}}}"' if scope.chance(0.3) else content, "  "), "}")
    return scope.declare("data.cloudinit_config", scope.name("lookup"), *lines, "gzip = false", *part)


def data_source_attribute(scope):
    value = scope.pick(variable, resource_attribute)(scope)
    return value._replace(code=f"md5({data_source(scope, value.code)}.rendered)")


def module_output(scope):
    network = Scope(scope.random, scope)
    database(network)
    if scope.chance(0.6):
        network.resources.clear()  # the output then has nothing to do with the resource that changes
    value = scope.pick(literal, resource_attribute, resource_attribute, secret)(network)
    mark = "sensitive = true" if "local_sensitive_file" in value.code else None
    scope.networks.append(network)
    return value._replace(code=f"module.{network.module}.{network.output(value.code, mark)}")


def from_caller(scope):
    if scope.is_library:
        value = resource_attribute(scope.parent)
        return value._replace(code=scope.parameter(value.code, "type = string"))
    value = any_input(scope.parent)
    return value._replace(code=scope.parameter(value.code, scope.pick("type = string", None)))


def earlier_text(scope):
    return scope.pick(*scope.texts)

"""Migrations as people write them. Terraform says which are right, and `verify --base` and `rehearse` must agree.

Each case is a module of one stack. Every reader has `ignore_changes`, so the plan shows nothing.
"""

import json
import shutil

import pytest

from support import codemod, write_tree
from support.live import Stack, under
from support.verify import commit_all, verdicts, verify

TEXT = "data.template_file.boot.rendered"
TEMPLATE = "#!/bin/sh\nport=${port}\n"
PATH = '"${path.module}/boot.tpl"'
CALL = f"templatefile({PATH}, {{ port = 80 }})"


def block(port="80", inside="", name="boot"):
    return f'data "template_file" "{name}" {{\n{inside}\ntemplate = file({PATH})\nvars = {{ port = {port} }}\n}}\n'


def call(port):
    return CALL.replace("80", port)


def local(value=CALL, name="boot"):
    return f"locals {{\n{name} = {value}\n}}\n"


def server(value, inside="", name="server"):
    body = f"{inside}\ninput = {value}\nlifecycle {{ ignore_changes = all }}"
    return f'resource "terraform_data" "{name}" {{\n{body}\n}}\n'


def variable(name, default, inside=""):
    return f'variable "{name}" {{\ndefault = {default}\n{inside}\n}}\n'


def output(value):
    return f'output "text" {{\nvalue = {value}\n}}\n'


def child(inside=""):
    return f'module "child" {{\nsource = "./child"\n{inside}\n}}\n'


def provisioner(text):
    command = 'command = "printf %s \\"$TEXT\\" >${path.module}/ran"'
    settings = f'{command}\nenvironment = {{ TEXT = "${{self.input}}${{{text}}}" }}'
    return f'resource "terraform_data" "server" {{\ninput = 1\nprovisioner "local-exec" {{\n{settings}\n}}\n}}\n'


def cloudinit(kind, *parts, inside=""):
    blocks = "".join(f"part {{\ncontent = {part}\n}}\n" for part in parts)
    return f'data "{kind}" "all" {{\n{inside}\n{blocks}}}\n' + server(f"data.{kind}.all.rendered")


def files(inside="", pattern="**"):
    return f"""resource "local_file" "conf" {{
for_each = fileset("${{path.module}}/conf", "{pattern}")
filename = "${{path.module}}/out/${{each.value}}"
content  = templatefile("${{path.module}}/conf/${{each.value}}", {{ port = 80 }})
{inside}
}}
removed {{
from = template_dir.conf
lifecycle {{ destroy = false }}
}}
"""


PLAIN = block() + server(TEXT)
COUNTED = block("count.index", "count = 2") + server("data.template_file.boot[count.index].rendered", "count = 2")
LISTED = local(f"[for n in range(2) : {call('n')}]")
KEYED = block("each.value", "for_each = { a = 1, b = 2 }")
KEYED += server("each.value.rendered", "for_each = data.template_file.boot")
MAPPED = local(f"{{ for k, n in {{ a = 1, b = 2 }} : k => {call('n')} }}")
SWITCH = variable("on", "false")
GUARDED = SWITCH + block(inside="count = var.on ? 1 : 0") + server('join("", data.template_file.boot[*].rendered)')
FLAG = variable("debug", "true", "type = bool")
BY_FLAG = {
    "boot.tpl": '%{ if port == "true" }on%{ else }off%{ endif }\n',
    "main.tf": FLAG + block("var.debug") + server(TEXT),
}
FROM_CHILD = {"child/boot.tpl": TEMPLATE, "child/main.tf": block() + output(TEXT)}
FROM_CHILD["main.tf"] = child() + server("module.child.text")
TO_CHILD = {"main.tf": block() + child(f"text = {TEXT}"), "child/main.tf": 'variable "text" {}\n' + server("var.text")}
PARTS = block() + cloudinit("template_cloudinit_config", TEXT, '"second"')
FOLDER = {
    "conf/a.conf": TEMPLATE,
    "conf/bin/run.sh": TEMPLATE,
    "main.tf": 'resource "template_dir" "conf" {\nsource_dir = "${path.module}/conf"\n'
    'destination_dir = "${path.module}/out"\nvars = { port = 80 }\n}\n',
}
MOVED = "moved {\nfrom = terraform_data.server\nto = terraform_data.web\n}\n"

WRONG = {
    "trimmed_reader": (PLAIN, local() + server("trimspace(local.boot)")),
    "other_local": (PLAIN, local() + local(call("81"), "boot_2") + server("local.boot_2")),
    "behind_a_local": (
        block() + local(TEXT, "text") + server("local.text"),
        local() + local("local.boot", "text") + server("base64encode(local.text)"),
    ),
    "kept_local": (block() + local(TEXT) + server("local.boot"), local(f"chomp({CALL})") + server("local.boot")),
    "in_the_caller": (
        FROM_CHILD,
        {"child/main.tf": local() + output("local.boot"), "main.tf": child() + server("chomp(module.child.text)")},
    ),
    "in_the_child": (
        TO_CHILD,
        {
            "main.tf": local() + child("text = local.boot"),
            "child/main.tf": 'variable "text" {}\n' + server("chomp(var.text)"),
        },
    ),
    "fixed_index": (COUNTED, LISTED + server("local.boot[0]", "count = 2")),
    "counted_from_one": (COUNTED, server(call("count.index + 1"), "count = 2")),
    "key_for_value": (KEYED, MAPPED + server("each.key", "for_each = local.boot")),
    "in_a_provisioner": (block() + provisioner(TEXT), local() + provisioner("upper(local.boot)")),
    "dropped_guard": (GUARDED, SWITCH + server(CALL)),
    "bool_stays_a_bool": (BY_FLAG, FLAG + server(call("var.debug"))),
    "heredoc_with_indent": (PLAIN, server("<<EOT\n  #!/bin/sh\n  port=80\nEOT")),
    "jsonencode": ({"boot.tpl": '{"port": ${port}}\n', "main.tf": PLAIN}, server("jsonencode({ port = 80 })")),
    "file_for_templatefile": (PLAIN, local(f"file({PATH})") + server("local.boot")),
    "new_variable": (PLAIN, variable("port", "8080") + server(call("var.port"))),
    "changed_default": (
        variable("port", "80") + block("var.port") + server(TEXT),
        variable("port", "8080") + server(call("var.port")),
    ),
    "renamed_with_line_ends": (
        PLAIN,
        {"boot.tftpl": TEMPLATE.replace("\n", "\r\n"), "main.tf": server(CALL.replace(".tpl", ".tftpl"))},
    ),
    "moved_and_trimmed": (PLAIN, local() + MOVED + server("chomp(local.boot)", name="web")),
    "swapped_parts": (PARTS, cloudinit("cloudinit_config", '"second"', CALL)),
    "no_longer_gzipped": (PARTS, cloudinit("cloudinit_config", CALL, '"second"', inside="gzip = false")),
    "default_mode": (FOLDER, files()),
    "lost_executable": (FOLDER, files('file_permission = "0644"')),
    "lost_subfolder": (FOLDER, files('file_permission = "0644"', "*")),
}
RIGHT = {
    "named": (PLAIN, local() + server("local.boot")),
    "local_that_was_there": (block() + local(TEXT) + server("local.boot"), local() + server("local.boot")),
    "name_holds_encoded": (
        block() + server(f"base64encode({TEXT})"),
        local(f"base64encode({CALL})") + server("local.boot"),
    ),
    "to_the_caller": (FROM_CHILD, {"child/main.tf": output(CALL)}),
    "to_the_child": (TO_CHILD, child(f"text = {CALL}")),
    "map_for_list": (
        COUNTED,
        local(f'{{ for n in range(2) : "n${{n}}" => {call("n")} }}')
        + server('local.boot["n${count.index}"]', "count = 2"),
    ),
    "texts_for_objects": (KEYED, MAPPED + server("each.value", "for_each = local.boot")),
    "provisioner": (block() + provisioner(TEXT), provisioner(CALL)),
    "kept_guard": (GUARDED, SWITCH + server(f'var.on ? {CALL} : ""')),
    "bool_as_string": (BY_FLAG, FLAG + server(call("tostring(var.debug)"))),
    "heredoc": (PLAIN, server("<<-EOT\n  #!/bin/sh\n  port=80\nEOT")),
    "format": (PLAIN, server('format("#!/bin/sh\\nport=%d\\n", 80)')),
    "id": (block() + server("data.template_file.boot.id"), local() + server("sha256(local.boot)")),
    "variable_for_a_literal": (PLAIN, variable("port", "80") + server(call("var.port"))),
    "moved": (PLAIN, local() + MOVED + server("local.boot", name="web")),
    "parts": (PARTS, cloudinit("cloudinit_config", CALL, '"second"')),
    "modes": (FOLDER, files('file_permission = endswith(each.value, ".sh") ? "0755" : "0644"')),
}
CASES = WRONG | RIGHT


def code(cases, side):
    modules = ((name, case[side]) for name, case in cases.items())
    trees = (under(name, own if isinstance(own, dict) else {"main.tf": own}) for name, own in modules)
    return {path: text for tree in trees for path, text in tree.items()}


def results(top, name):
    """All that an apply made of one case."""
    resources = json.loads((top / "terraform.tfstate").read_text())["resources"]
    own = [r for r in resources if r["module"].split(".")[1] == name and r["type"] == "terraform_data"]
    written = [path for path in [top / name / "ran", *(top / name).glob("out/**/*")] if path.is_file()]
    return (
        [instance["attributes"]["input"] for resource in own for instance in resource["instances"]],
        {path.relative_to(top): (path.read_bytes(), path.stat().st_mode) for path in written},
    )


@pytest.fixture(scope="module")
def stack(terraform, tmp_path_factory):
    stack = Stack(terraform, tmp_path_factory.mktemp("by-hand"))
    calls = "".join(f'module "{name}" {{\nsource = "./{name}"\n}}\n' for name in CASES)
    stack.write({f"{name}/boot.tpl": TEMPLATE for name in CASES} | code(CASES, 0) | {"main.tf": calls})
    for path in stack.top.glob("*/conf/**/*.*"):
        path.chmod(0o755 if path.suffix == ".sh" else 0o644)
    stack.up()
    stack.write(code(CASES, 1))
    return stack


@pytest.fixture(scope="module")
def verified(stack):
    return verdicts(verify(stack.top, stack.engine, "--base", "HEAD", "--format", "json"))


@pytest.fixture(scope="module")
def rehearsed(stack):
    [found] = stack.rehearse(status=1)
    assert found["without_old_code"] is None
    return found["blocks"]


def test_terraform_tells_the_wrong_from_the_right(stack):
    unapplied = shutil.ignore_patterns(".git", ".terraform*", "*.tfstate", "out", "ran")
    fresh = shutil.copytree(stack.top, stack.outside / "fresh", ignore=unapplied)
    stack.engine.apply(fresh, template=False)
    assert {name for name in CASES if results(fresh, name) != results(stack.top, name)} == WRONG.keys()


def assert_judged(name, found):
    assert found
    if name in WRONG:
        assert any(verdict.startswith("different") for verdict in found), found
    else:
        assert all(verdict.startswith(("same", "edited")) for verdict in found), found


@pytest.mark.parametrize("name", CASES)
def test_verify_agrees(verified, name):
    found = [verdict for (module, _), verdict in verified.items() if module.split("/")[0] == name]
    if name in ("in_the_caller", "in_the_child"):  # it renders one module at a time
        assert [verdict.partition(" in ")[0] for verdict in found] == ["not checked: terraform_data.server"]
    else:
        assert_judged(name, found)


@pytest.mark.parametrize("name", [name for name in CASES if name != "kept_guard"])  # state has no such block
def test_rehearse_agrees(rehearsed, name):
    own = (block for block in rehearsed if block["address"].split(".")[1] == name)
    assert_judged(name, [f"{block['result']}: {block['detail']}" for block in own])


SECRET = variable("port", "80", "sensitive = true")
SETTINGS = SECRET + local("{ open = 80, secret = var.port }", "settings")
PASSWORD = 'resource "local_sensitive_file" "p" {\nfilename = "p"\ncontent = "p"\n}\n'
SHOWS_PORT, PORT = block("var.port") + output(TEXT), call("var.port")
TAKES_PORT = 'variable "port" {}\n'
FIRST, WAIT = 'resource "terraform_data" "first" {}\n', "depends_on = [terraform_data.first]"
WAITING = FIRST + block(inside=WAIT) + server(TEXT)
WHOLE = {"main.tf": block() + child("boot = data.template_file.boot")}
WHOLE["child/main.tf"] = 'variable "boot" {}\n' + server("var.boot.id")
# Root modules: the old code, the new code, the verdict, and whether Terraform can plan the new code.
ROOTS = {
    "secret": (SECRET + SHOWS_PORT, SECRET + local(PORT) + output("local.boot"), "different", False),
    "marked": (SECRET + SHOWS_PORT, SECRET + output(f"{PORT}\nsensitive = true"), "same", True),
    "unmarked": (SECRET + SHOWS_PORT, SECRET + output(f"nonsensitive({PORT})"), "same", True),
    "beside_a_secret": (
        SETTINGS + block("local.settings.open") + output(TEXT),
        SETTINGS + output(call("local.settings.open")),
        "same",
        True,
    ),
    "secret_attribute": (
        PASSWORD + block("local_sensitive_file.p.content") + output(TEXT),
        PASSWORD + output(call("local_sensitive_file.p.content")),
        "different",
        False,
    ),
    "secret_of_the_caller": (
        FROM_CHILD
        | {"main.tf": SECRET + child("port = var.port") + output("module.child.text")}
        | {"child/main.tf": TAKES_PORT + SHOWS_PORT},
        {"child/main.tf": TAKES_PORT + output(PORT)},
        "different",
        False,
    ),
    "value_moves_to_the_caller": (
        FROM_CHILD,
        {"main.tf": child("port = 80") + server("module.child.text"), "child/main.tf": TAKES_PORT + output(PORT)},
        "same",
        True,
    ),
    "edited_tfvars": (
        {"main.tf": TAKES_PORT + SHOWS_PORT, "terraform.tfvars": "port = 80\n"},
        {"main.tf": TAKES_PORT + output(PORT), "terraform.tfvars": "port = 81\n"},
        "different",
        True,
    ),
    "lost_order": (WAITING, FIRST + server(CALL), "different", True),
    "kept_order": (WAITING, FIRST + server(CALL, WAIT), "same", True),
    "lost_attribute": (WHOLE, child(f"boot = {{ rendered = {CALL} }}"), "different", False),
    "lost_module_path": (PLAIN, server(CALL.replace("${path.module}/", "")), "not checked", True),
    "lost_module_path_of_a_child": (
        FROM_CHILD | {"boot.tpl": "another"},
        {"child/main.tf": output(CALL.replace("${path.module}/", ""))},
        "different",
        True,
    ),
    "destroyed_by_default": (
        FOLDER,
        files('file_permission = "0644"').replace("lifecycle { destroy = false }", ""),
        "different",
        True,
    ),
}


@pytest.fixture(scope="module")
def roots(terraform, tmp_path_factory):
    top = tmp_path_factory.mktemp("roots") / "top"
    write_tree(top, {f"{name}/boot.tpl": TEMPLATE for name in ROOTS} | code(ROOTS, 0))
    commit_all(top)
    write_tree(top, code(ROOTS, 1))
    return top, verdicts(verify(top, terraform, "--base", "HEAD", "--format", "json"))


@pytest.mark.parametrize("name", ROOTS)
def test_what_the_bytes_of_one_module_do_not_show(terraform, roots, name):
    (top, verified), (_, _, result, can_plan) = roots, ROOTS[name]
    [found] = (text for (path, block), text in verified.items() if path.split("/")[0] == name and "template_" in block)
    assert found.startswith(result), found
    terraform.init(top / name, template=False)
    assert (terraform.run(top / name, "plan", check=False).returncode == 0) == can_plan


def test_a_plan_shows_a_new_mode_and_that_removed_destroys_by_default(terraform, tmp_path):
    top = write_tree(tmp_path, FOLDER)
    terraform.apply(top)
    write_tree(top, {"main.tf": files('file_permission = "0600"').replace("lifecycle { destroy = false }", "")})
    terraform.init(top)
    terraform.run(top, "plan", "-out=plan")
    write_tree(top, {"plan.json": terraform.run(top, "show", "-json", "plan").stdout})
    report = codemod(top, "verify", "--plan", "plan.json").stdout
    assert '["a.conf"]: created: file_permission differs from the mode of the file that is here' in report
    assert "template_dir.conf: destroyed" in report

"""Generated code that is large in one way. Each function takes a size, and gives the files by their paths."""

from __future__ import annotations

import json
import re
from collections.abc import Callable

Files = dict[str, str]
_ON = 'variable "on" {\n  type    = bool\n  default = true\n}\n'
_NAME = 'variable "name" {\n  type    = string\n  default = "app"\n}\n'
_HELLO = {"boot.tpl": "hello ${name}\n"}


def _each(size: int, text: Callable[[int], str], separator: str = "") -> str:
    return separator.join(map(text, range(size)))


def _block(number: int, variables: str = "{ name = var.name }", extra: str = "") -> str:
    return (
        f'data "template_file" "b{number}" {{\n{extra}'
        f'  template = file("${{path.module}}/boot.tpl")\n  vars     = {variables}\n}}\n'
    )


def _output(number: int, value: str = "") -> str:
    return f'output "o{number}" {{\n  value = {value or f"data.template_file.b{number}.rendered"}\n}}\n'


def _module(code: str, folder: str = "") -> Files:
    return {folder + name: text for name, text in ({"main.tf": _ON + _NAME + code} | _HELLO).items()}


def _script(lines: int, name: str = "${name}") -> str:
    return _each(lines, lambda n: f"echo line {n:06} of the script for {name} >>log\n")


def blocks(size: int) -> Files:
    return _module(_each(size, lambda n: _block(n) + _output(n)))


def conditional_merges(size: int) -> Files:
    merges = _each(size, lambda n: f'  m{n + 1} = var.on ? merge(local.m{n}, {{ k{n} = "v" }}) : local.m{n}\n')
    return _module(f"locals {{\n  m0 = {{ name = var.name }}\n{merges}}}\n{_block(0, f'local.m{size}')}{_output(0)}")


def references_on_one_line(size: int) -> Files:
    return _module(_block(0) + _output(0, f"[{_each(size, lambda _: 'data.template_file.b0.rendered', ', ')}]"))


def shared_template(size: int) -> Files:
    return blocks(size) | {"boot.tpl": _script(170)}


def heredoc(kilobytes: int, lines_to_a_tag: int = 10) -> Files:
    text = _script(1, "$${name}") + _script(lines_to_a_tag - 1, "everyone")
    text *= kilobytes * 1024 // len(text)
    block = f'data "template_file" "b0" {{\n  template = <<EOT\n{text}EOT\n  vars = {{ name = var.name }}\n}}\n'
    return _module(block + _output(0))


def template_file(kilobytes: int) -> Files:
    return blocks(1) | {"boot.tpl": _script(kilobytes * 1024 // 47)}


def tf_json(kilobytes: int) -> Files:
    rules = {
        f"r{n}": {"type": "ingress", "from_port": n, "to_port": n, "cidr_blocks": ["${var.name}"]}
        for n in range(kilobytes * 1024 // 88)
    }
    document = {
        "variable": {"name": {"type": "string"}},
        "data": {"template_file": {"b0": {"template": '${file("boot.tpl")}', "vars": {"name": "${var.name}"}}}},
        "resource": {"aws_security_group_rule": rules},
        "output": {"o0": {"value": "${data.template_file.b0.rendered}"}},
    }
    return {"main.tf.json": json.dumps(document)} | _HELLO


def chain(size: int) -> Files:
    links = _each(size - 1, lambda n: _block(n + 1, f"{{ name = data.template_file.b{n}.rendered }}"))
    return _module(_block(0) + links + _output(size - 1))


def marked_attributes(size: int) -> Files:
    def one(n: int) -> str:
        reader = f'resource "aws_instance" "i{n}" {{\n  user_data = data.template_file.b{n}.rendered\n}}\n'
        secret = f'resource "random_password" "p{n}" {{\n  length = 9\n}}\n'
        return secret + _block(n, f"{{ name = random_password.p{n}.result }}") + reader + _output(n)

    return _module(_each(size, one))


def switched_off_blocks(size: int) -> Files:
    def one(n: int) -> str:
        reader = f"  count     = var.on ? 1 : 0\n  user_data = data.template_file.b{n}[0].rendered\n"
        return _block(n, extra="  count    = var.on ? 1 : 0\n") + f'resource "aws_instance" "i{n}" {{\n{reader}}}\n'

    return _module(_each(size, one))


def calls_of_one_module(size: int) -> Files:
    def call(n: int) -> str:
        return f'module "m{n}" {{\n  source = "./app"\n  count  = {n % 2}\n  name   = "n{n}"\n}}\n'

    return {"main.tf": _each(size, call)} | _module(_block(0) + _output(0), "app/")


def roots_of_one_module(size: int) -> Files:
    call = 'module "app" {\n  source = "../../app"\n  name   = "x"\n}\n' + _output(0, "module.app.o0")
    return {f"live/{n}/main.tf": call for n in range(size)} | _module(_block(0) + _output(0), "app/")


def nested_modules(size: int) -> Files:
    files: Files = {}
    for n in range(size):
        call = f'module "next" {{\n  source = "../m{n + 1}"\n  name   = data.template_file.b0.rendered\n}}\n'
        files |= _module(_block(0) + (call if n + 1 < size else _output(0)), f"m{n}/")
    return files


def terragrunt_units(size: int) -> Files:
    unit = 'include "root" {\n  path = find_in_parent_folders("root.hcl")\n}\nterraform {\n  source = "../../app"\n}\n'
    units = {f"live/{n}/terragrunt.hcl": f'{unit}inputs = {{\n  name = "n{n}"\n}}\n' for n in range(size)}
    return units | {"root.hcl": "inputs = {\n  on = true\n}\n"} | _module(_block(0) + _output(0), "app/")


def pinned_modules(size: int) -> Files:
    files: Files = {}
    block = 'data "template_file" "b0" {\n  template = var.name\n}\n'
    for n in range(size):
        files |= _module(block + _output(0), f"m{n}/") | {f"m{n}/.terraform-version": "1.9.8\n"}
        step = "    - uses: hashicorp/setup-terraform@v3\n      with:\n        terraform_version: 1.9.8\n"
        step += f"    - run: terraform plan\n      working-directory: m{n}\n"
        files[f".github/workflows/m{n}.yml"] = f"jobs:\n  plan:\n    steps:\n{step}"
    return files


def workflows_without_a_folder(size: int) -> Files:
    """Each workflow then applies to every module."""
    return {name: re.sub(r" *working-directory: .*\n", "", text) for name, text in pinned_modules(size).items()}


def addresses_in_scripts(size: int) -> Files:
    return blocks(size) | {f"bin/{n}.sh": f"terraform apply -target=data.template_file.b{n}\n" for n in range(size)}


def modules_named_in_scripts(size: int) -> Files:
    files = {f"scripts/s{n}/taint.sh": f"terraform taint data.template_file.b{n}\n" for n in range(size)}
    for n in range(size):
        files |= _module(_block(n) + _output(n), f"modules/m{n}/")
    return files


def children_of_one_root(size: int) -> Files:
    files = {"main.tf": _each(size, lambda n: f'module "c{n}" {{\n  source = "./c{n}"\n}}\n')}
    for n in range(size):
        files |= _module(_block(0, '{ name = file("${path.module}/boot.tpl") }') + _output(0), f"c{n}/")
    return files


def provisioners(size: int) -> Files:
    def writer(n: int) -> str:
        provisioner = f'  provisioner "local-exec" {{\n    command = "date > out{n}.txt"\n  }}\n'
        return f'resource "null_resource" "w{n}" {{\n{provisioner}}}\n'

    code = _each(size, lambda n: _block(n, f'{{ name = file("${{path.module}}/in{n}.txt") }}') + _output(n) + writer(n))
    return _module(code) | {f"in{n}.txt": "text\n" for n in range(size)}


def remote_calls(size: int) -> Files:
    return {f"m{n}.tf": f'module "m{n}" {{\n  source = "acme/m{n}/aws"\n}}\n' for n in range(size)}


def blocks_on_one_local(size: int) -> Files:
    keys = _each(size, lambda n: f"    k{n} = aws_instance.a.id\n")
    readers = _each(size, lambda n: _block(n, f"{{ name = local.all.k{n} }}") + _output(n))
    return _module(f'resource "aws_instance" "a" {{}}\nlocals {{\n  all = {{\n{keys}  }}\n}}\n{readers}')


def vars_of_one_block(size: int) -> Files:
    variables = _each(size, lambda n: f"    k{n} = var.on\n")
    template = _each(size, lambda n: f'%{{ if k{n} == "true" }}{n}%{{ endif }}\n')
    return _module(_block(0, f"{{\n{variables}  }}") + _output(0)) | {"boot.tpl": template}


def cloudinit_parts(size: int) -> Files:
    parts = _each(size, lambda n: f"  part {{\n    content = data.template_file.b{n}.rendered\n  }}\n")
    config = f'data "template_cloudinit_config" "all" {{\n{parts}}}\n'
    return _module(_each(size, _block) + config + _output(0, "data.template_cloudinit_config.all.rendered"))


def template_dirs(size: int) -> Files:
    def one(n: int) -> str:
        paths = f'  source_dir      = "${{path.module}}/conf"\n  destination_dir = "${{path.root}}/out/{n}"\n'
        return f'resource "template_dir" "d{n}" {{\n{paths}  vars            = {{ name = var.name }}\n}}\n'

    return _module(_each(size, one)) | {"conf/a.conf": "${name}\n"}


def fleet(size: int) -> Files:
    """Folders for repositories. Each calls up to three of the first ones, by a URL that starts with HERE."""
    files = {"repositories.txt": _each(size, lambda n: f"HERE/r{n}\n")}
    for n in range(size):
        calls = (f'module "m{to}" {{\n  source = "git::HERE/r{to}"\n}}\n' for to in range(min(n, 3)))
        files |= _module(_block(0) + _output(0) + "".join(calls), f"r{n}/")
    return files


def stack(size: int) -> Files:
    return blocks(size) | {"backend.tf": 'terraform {\n  backend "local" {}\n}\n'}


def small_stacks(size: int) -> Files:
    """Root modules that call one module. Each has two environments, with a local state for each."""
    files = _module(_block(0) + _output(0), "app/")
    state = {"version": 4, "terraform_version": "1.5.7", "serial": 1, "outputs": {}, "resources": []}
    for n in range(size):
        files[f"s{n}/main.tf"] = 'terraform {\n  backend "local" {}\n}\nmodule "app" {\n  source = "../app"\n}\n'
        for name in ("dev", "prod"):
            files[f"s{n}/env/{name}.tfbackend"] = f'path = "{name}.tfstate"\n'
            files[f"s{n}/{name}.tfstate"] = json.dumps(state | {"lineage": f"{n}-{name}"})
    return files


def plan_of_template_dirs(size: int) -> Files:
    def change(address: str, action: str, before: object, after: object) -> dict[str, object]:
        kind, name = address.partition("[")[0].split(".")
        outcome = {"actions": [action], "before": before, "after": after, "after_unknown": {}}
        return {"address": address, "mode": "managed", "type": kind, "name": name, "change": outcome}

    changes = []
    for n in range(size):
        folder = {"source_dir": "conf", "destination_dir": f"out/{n}"}
        changes.append(change(f"template_dir.d{n}", "forget", folder, None))
        for name in "abcde":
            file = {"filename": f"out/{n}/{name}", "content": "text\n"}
            changes.append(change(f'local_file.d{n}["{name}"]', "create", None, file) | {"index": name})
    plan = {"format_version": "1.2", "terraform_version": "1.9.8", "planned_values": {}, "resource_changes": changes}
    return {"plan.json": json.dumps(plan)}

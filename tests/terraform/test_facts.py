"""How the provider and its replacements differ, as the real engines show it. The rules rest on these facts."""

import hashlib
import json
import os
import shutil
import stat

import pytest

from support import Engine, read_tree, write_tree
from support.fuzz.examples import from_file, inline, named
from support.fuzz.run import Terraform011, render


class Fails:
    """Equal to an error that holds these words."""

    def __init__(self, words):
        self.words = words

    def __eq__(self, other):
        return isinstance(other, Fails) and other.words in " ".join(self.words.split())

    def __repr__(self):
        return f"Fails({self.words!r})"


# fact: a template, its vars, what the provider gives, what templatefile gives
RENDERINGS = {
    "a bool is a string": ('${a == "true"}.', "{ a = true }", "true.", "false."),
    "a number is a string": ("${jsonencode(n)}", "{ n = 3 }", '"3"', "3"),
    "bare vars render alike": ("${a} ${n}", "{ a = true, n = 1.50 }", "true 1.5", "true 1.5"),
    "a sole interpolation": ("${n}", "{ n = 3 }", "3", 3),
    "a null var is dropped or kept": ("${a == null}.", "{ a = null }", Fails("Unknown variable"), "true."),
    "a null var is interpolated": ("${a}.", "{ a = null }", Fails("Unknown variable"), Fails("is null")),
    "null vars": ("text", "null", "text", Fails("must not be null")),
    "a key with a dot": ("text", '{ "a.b" = 1 }', "text", Fails("invalid template variable name")),
    "a key with a dash": ("${a-b}.", "{ a-b = 1 }", "1.", "1."),
    "a name in a dead branch": ("%{ if false }${a}%{ endif }.", "{}", ".", Fails("does not contain key")),
    "null for a name in a dead branch": ("%{ if false }${a}%{ endif }.", "{ a = null }", ".", "."),
    "three dollars": ("$$${a}", "{ a = 1 }", "$$1", "$${a}"),
    "five dollars": ("$$$$${a}", "{ a = 1 }", "$$$$1", "$$$${a}"),
    "percent and dollar": ("%${a}", "{ a = 1 }", "%${a}", "%1"),
    "three percents": ("%%%{ if true }x%{ endif }", "{}", "%%x", Fails("Unexpected endif")),
    "dollar and percent": ("$%{a}", "{}", "$%{a}", Fails("Invalid template control keyword")),
    "two dollars": ("$$a", "{}", "$$a", "$$a"),
    "list": ("${length(list(1))}.", "{}", "1.", Fails("no longer available")),
    "map": ('${length(map("a", 1))}.', "{}", "1.", Fails("no longer available")),
    "nested templatefile": ('${templatefile("inner.tpl", {})}', "{}", "inner", Fails("cannot recursively call")),
    "substr of length 0": ('${substr("abc", 1, 0)}.', "{}", "bc.", "."),
    "flatten of tuples": ('${jsonencode(flatten([["a"], ["b"]]))}', "{}", '[["a"],["b"]]', '["a","b"]'),
    "the order of a set": ("${jsonencode(toset([9, 10, 100]))}", "{}", "[100,9,10]", "[9,10,100]"),
}
SCRIPT = 'variable "NAME" {\n  default = "$${a}"\n}\n'
READS_A_FILE = 'variable "NAME" {\n  default = "$${file(\\"inner.tpl\\")}"\n}\n'


def expression(code, before=""):
    return {"NAME.tf": f'{before}output "NAME" {{\n  value = {code}\n}}\n'}


# fact: a module, and its output
VALUES = {
    "the provider reads interpolated text again": (inline('"<${var.NAME}>"', "= { a = 1 }", before=SCRIPT), "<1>"),
    "a string does not": (expression('"<${var.NAME}>"', SCRIPT), "<${a}>"),
    "templatestring does": (expression('"<${templatestring(var.NAME, { a = 1 })}>"', SCRIPT), "<1>"),
    "templatestring needs a reference": (expression('templatestring("text", {})'), Fails("literal template")),
    "templatestring reads no file": (expression("templatestring(var.NAME, {})", READS_A_FILE), Fails("file")),
    "range reaches 1024": (expression("length(range(1024))"), 1024),
    "range stops there": (expression("length(range(1025))"), Fails("more than 1024 values")),
    "the id is a hash": (inline('"text"', reader="BLOCK.id"), hashlib.sha256(b"text").hexdigest()),
    "so is sha256": (expression('sha256("text")'), hashlib.sha256(b"text").hexdigest()),
    "a missing folder is an empty set": (expression('fileset("missing", "**")'), []),
    "so is one with a bracket": (expression('fileset("conf[1]", "**")'), []),
    "dotfiles are listed": (expression('fileset("conf", "**")'), [".hidden", "sub/.also"]),
}
SHARED = {"inner.tpl": "inner", "conf[1]/a": "", "conf/.hidden": "", "conf/sub/.also": ""}


@pytest.fixture(scope="module")
def measured(terraform):
    modules = {fact: module for fact, (module, _) in VALUES.items()}
    for fact, (text, variables, _, _) in RENDERINGS.items():
        modules[fact, "old"] = from_file(text, f"= {variables}")
        modules[fact, "new"] = expression(f'templatefile("NAME.tpl", {variables})') | {"NAME.tpl": text}
    names = {fact: f"c{number}" for number, fact in enumerate(modules)}
    cases = {name: named(modules[fact], name) for fact, name in names.items()}
    values, errors = render(terraform, cases, SHARED, template=True)
    return {fact: values[name] if name in values else Fails(errors[name]) for fact, name in names.items()}


def test_the_provider_against_templatefile(measured):
    found = {fact: (measured[fact, "old"], measured[fact, "new"]) for fact in RENDERINGS}
    assert found == {fact: row[2:] for fact, row in RENDERINGS.items()}


def test_functions_and_attributes(measured):
    assert {fact: measured[fact] for fact in VALUES} == {fact: row[1] for fact, row in VALUES.items()}


@pytest.fixture
def terraform_1_5(toolchain):
    return Engine(toolchain, "1.5/bin/terraform")


def failure(engine, folder, command, *arguments):
    done = engine.run(folder, command, *arguments, check=False)
    assert done.returncode, done.stdout
    return " ".join(done.stderr.split())


def template_dir(source="conf", destination="out"):
    return f'resource "template_dir" "a" {{\n  source_dir = "{source}"\n  destination_dir = "{destination}"\n}}\n'


def test_count_has_no_limit(terraform, tmp_path):
    write_tree(tmp_path, named(inline('""', inside="count = 1025", reader="length(BLOCK)"), "a"))
    assert terraform.apply(tmp_path) == {"a": 1025}


def test_provider_1_on_terraform_0_11(toolchain, tmp_path):
    write_tree(tmp_path, named(from_file("$$x $$$$ ${a}", "{\n a = true\n}"), "a"))
    assert Terraform011(toolchain).apply(tmp_path) == {"a": "$x $$ 1"}


def test_provider_2_on_terraform_0_11_keeps_dollars_but_not_booleans(toolchain, tmp_path):
    engine = Terraform011(toolchain)
    write_tree(tmp_path, named(from_file("$$x ${a}", "{\n a = true\n}"), "a"))
    plugin = next(toolchain.glob("with-template/registry.terraform.io/hashicorp/template/*/*"))
    engine.run(tmp_path, "init", f"-plugin-dir={plugin}")
    engine.run(tmp_path, "apply", "-auto-approve")
    assert engine.outputs(tmp_path) == {"a": "$$x 1"}


def test_the_sensitive_mark(terraform, tmp_path):
    secret = 'variable "secret" {\n  default = "s"\n  sensitive = true\n}\n'
    write_tree(tmp_path, named(from_file("${a}.", "= { a = var.secret }", before=secret), "a"))
    assert terraform.apply(tmp_path) == {"a": "s."}
    write_tree(tmp_path, named(expression('templatefile("a.tpl", { a = 1, unused = var.secret })', secret), "a"))
    assert "Output refers to sensitive values" in failure(terraform, tmp_path, "plan")


@pytest.mark.parametrize(
    ("code", "error"),
    [
        (expression('nonsensitive("plain")')["NAME.tf"], "the given value is not sensitive"),
        (expression("templatestring(var.NAME, {})", SCRIPT)["NAME.tf"], 'no function named "templatestring"'),
        ("removed {\n  from = template_dir.a\n}\n", 'Blocks of type "removed" are not expected'),
    ],
)
def test_what_terraform_1_5_lacks(terraform_1_5, tmp_path, code, error):
    assert error in failure(terraform_1_5, write_tree(tmp_path, {"main.tf": code}), "plan")


def test_templatefile_must_give_the_same_result_for_the_same_vars(terraform, tmp_path):
    twice = expression('[for _ in range(2) : templatefile("a.tpl", {})]') | {"a.tpl": "id ${uuid()}"}
    write_tree(tmp_path, named(twice, "a"))
    assert "inconsistent result" in failure(terraform, tmp_path, "apply", "-auto-approve")


def test_file_modes(terraform, tmp_path):
    plain = 'resource "local_file" "a" {\n  filename = "plain"\n  content = ""\n}\n'
    write_tree(tmp_path, {"main.tf": template_dir() + plain, "conf/secret": "", "conf/script": ""})
    (tmp_path / "conf/secret").chmod(0o600)
    (tmp_path / "conf/script").chmod(0o750)
    terraform.apply(tmp_path)
    modes = [stat.S_IMODE((tmp_path / name).stat().st_mode) for name in ("out/secret", "out/script", "plain")]
    assert modes == [0o600, 0o750, 0o755]


def test_the_id_of_template_dir_depends_on_file_times(terraform, tmp_path):
    write_tree(tmp_path, {"main.tf": template_dir(), "conf/a": "text"})
    terraform.apply(tmp_path)
    assert terraform.run(tmp_path, "plan", "-detailed-exitcode", check=False).returncode == 0
    os.utime(tmp_path / "conf/a", (1e9, 1e9))
    assert "template_dir.a will be created" in terraform.run(tmp_path, "plan").stdout


def test_destroying_template_dir_removes_the_whole_destination(terraform, tmp_path):
    write_tree(tmp_path, {"main.tf": template_dir(), "conf/a": "text"})
    terraform.apply(tmp_path)
    # Without a refresh, as in an apply whose plan was made before the new file was there.
    write_tree(tmp_path, {"main.tf": "", "out/new": "written by local_file"})
    terraform.run(tmp_path, "apply", "-auto-approve", "-refresh=false")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["terraform", "tofu"])
def test_a_removed_block_spares_the_destination(request, tmp_path, name):
    engine, removed = (
        request.getfixturevalue(name),
        "removed {\n  from = %s\n  lifecycle {\n    destroy = false\n  }\n}\n",
    )
    write_tree(tmp_path, {"main.tf": template_dir(), "conf/a": "text"})
    engine.apply(tmp_path)
    write_tree(tmp_path, {"main.tf": removed % "template_dir.a"})
    engine.run(tmp_path, "apply", "-auto-approve")
    assert read_tree(tmp_path / "out") == {"a": b"text"}
    assert json.loads((tmp_path / "terraform.tfstate").read_text())["resources"] == []
    write_tree(tmp_path, {"main.tf": removed % "data.template_file.a"})
    assert "Data source address" in failure(engine, tmp_path, "plan")


def test_a_missing_source_folder_fails_the_provider(terraform, tmp_path):
    terraform.init(write_tree(tmp_path, {"main.tf": template_dir("missing")}))
    assert "no such file or directory" in failure(terraform, tmp_path, "apply", "-auto-approve")


@pytest.mark.parametrize("release", ["2.3.2", "2.4.0"])
def test_both_ends_of_the_cloudinit_range_give_the_same_bytes_and_id(toolchain, terraform, tmp_path, release):
    parts = 'part {\n content = "#!/bin/sh\\necho é"\n filename = "a.sh"\n}\n'
    parts += 'part {\n content = ""\n content_type = "text/cloud-config"\n}\n'
    parts += 'part {\n content = join("\\n", [for n in range(1000) : sha512(n % 700)])\n}\n'
    code = f'terraform {{\n required_providers {{\n cloudinit = "{release}"\n}}\n}}\n' + "".join(
        f'data "{kind}" "gzip_{gzip}" {{\n gzip = {gzip}\n base64_encode = {gzip}\n{parts}}}\n'
        f'output "{kind}_{gzip}" {{\n value = [data.{kind}.gzip_{gzip}.rendered, data.{kind}.gzip_{gzip}.id]\n}}\n'
        for kind in ("template_cloudinit_config", "cloudinit_config")
        for gzip in ("true", "false")
    )
    write_tree(tmp_path, {"main.tf": code})
    terraform.run(tmp_path, "init", *(f"-plugin-dir={toolchain / name}" for name in ("with-template", "1.5/plugins")))
    terraform.run(tmp_path, "apply", "-auto-approve")
    found = terraform.outputs(tmp_path)
    assert "echo é" in found["cloudinit_config_false"][0]
    assert found["cloudinit_config_false"] == found["template_cloudinit_config_false"]
    assert found["cloudinit_config_true"] == found["template_cloudinit_config_true"]


def test_state_keeps_the_provider_needed(terraform, tmp_path):
    write_tree(tmp_path, named(inline('"text"'), "a"))
    terraform.apply(tmp_path)
    write_tree(tmp_path, named(expression('"text"'), "a"))
    shutil.rmtree(tmp_path / ".terraform")
    assert "hashicorp/template" in terraform.init(tmp_path, template=False, check=False).stderr
    assert "hashicorp/template" in failure(terraform, tmp_path, "state", "pull")

    (tmp_path / ".terraform.lock.hcl").unlink()
    assert terraform.init(tmp_path, template=False, check=False).returncode
    assert "template_file" in terraform.run(tmp_path, "state", "pull").stdout
    terraform.run(tmp_path, "state", "rm", "data.template_file.a")
    assert terraform.apply(tmp_path, template=False) == {"a": "text"}


def test_paths_were_absolute_in_0_11(toolchain, terraform, tmp_path):
    code = template_dir("${path.module}/conf") + expression('"${path.module} ${path.root}"')["NAME.tf"]
    old, new = (write_tree(tmp_path.resolve() / name, {"main.tf": code, "conf/a": ""}) for name in ("old", "new"))
    assert Terraform011(toolchain).apply(old) == {"NAME": f"{old} {old}"}
    assert f"{old}/conf" in (old / "terraform.tfstate").read_text()
    assert terraform.apply(new) == {"NAME": ". ."}
    assert str(new) not in (new / "terraform.tfstate").read_text()

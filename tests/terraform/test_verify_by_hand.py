"""`verify --base` on slips that ordinary samples hide: a changed function, an added depends_on, a raised version."""

import pytest

from support import codemod, write_tree
from support.verify import commit_all, git, mirror_settings, verdicts, verify

T = "data.template_file.t"
TEMPLATE = "a is ${a}.\n"
# Each case fills in the words in capitals.
OLD = """
data "template_file" "t" {
  template = file("${path.module}/t.tpl")
  vars     = { a = VALUE }
}

resource "terraform_data" "server" {
  triggers_replace = data.template_file.t.rendered
}
"""
NEW = """
resource "terraform_data" "server" {
  triggers_replace = templatefile("${path.module}/t.tpl", { a = VALUE })
}
"""
VARIABLES = """
variable "text" { type = string }
variable "env" { type = string }
variable "size" { type = number }
variable "servers" { type = number }
variable "zones" { type = list(string) }
variable "tags" { type = object({ team = string }) }

resource "terraform_data" "network" {}
"""
# The old value, the new value, and the verdict.
VALUES = {
    "dropped-urlencode": ("urlencode(var.text)", "var.text", "different"),
    "added-urlencode": ("var.text", "urlencode(var.text)", "different"),
    "half-of-urlencode": ("urlencode(var.text)", 'replace(var.text, " ", "+")', "different"),
    "urlencode-in-a-branch": (
        'var.env == "prod" ? urlencode(var.text) : "none"',
        'var.env == "prod" ? var.text : "none"',
        "different",
    ),
    "other-pattern": ('replace(var.text, "/[^a-z]/", "")', 'replace(var.text, "/[^a-z_]/", "")', "different"),
    "dropped-substr": ("substr(var.text, 0, 63)", "var.text", "different"),
    "longer-substr": ("substr(var.text, 0, 63)", "substr(var.text, 0, 64)", "different"),
    "substr-of-a-string": ('substr("${var.text}-web", 0, 63)', '"${var.text}-web"', "different"),
    "dropped-indent": ("indent(2, var.text)", "var.text", "different"),
    "quoted-for-json": ("jsonencode(var.text)", r'"\"${var.text}\""', "different"),
    "dropped-basename": ("basename(var.text)", "var.text", "different"),
    "dropped-min": ("min(var.size, 100)", "var.size", "different"),
    "dropped-ceil": ("ceil(var.size)", "var.size", "different"),
    "dropped-remainder": ("var.size % 100", "var.size", "different"),
    "index-for-element": ("element(var.zones, 2)", "var.zones[2]", "different"),
    "out-of-reach": ("substr(md5(var.text), 0, 63)", "md5(var.text)", "not checked: only the old code calls substr()"),
    "unused-default": ('lookup(var.tags, "team", "x")', "var.tags.team", "not checked: only the old code calls lookup"),
    "other-order": ("substr(urlencode(var.text), 0, 200)", "urlencode(substr(var.text, 0, 200))", "different"),
    "dropped-condition": (
        'length(var.text) > 300 ? "long" : var.text',
        "var.text",
        "not checked: only the old code has",
    ),
    "other-condition": (
        'can(regex("^db[0-9]+$", var.text)) ? "a" : "b"',
        'can(regex("^dc[0-9]+$", var.text)) ? "a" : "b"',
        "not checked: only the old code has",
    ),
    "turned-condition": ('length(var.zones) > 0 ? "a" : "b"', 'length(var.zones) < 1 ? "b" : "a"', "same"),
    "kept-urlencode": ("urlencode(var.text)", "urlencode(var.text)", "same"),
    "first-element": ("element(var.zones, 0)", "var.zones[0]", "same"),
    "element-spelled-out": ("element(var.zones, var.size)", "var.zones[var.size % length(var.zones)]", "same"),
    "format-spelled-out": ('format("%s-%s", var.text, var.env)', '"${var.text}-${var.env}"', "same"),
    "call-of-constants": ('lower("web")', '"web"', "same"),
}

OLD_SERVERS = """
data "template_file" "t" {
  count    = TEXTS
  template = file("${path.module}/t.tpl")
  vars     = { a = count.index }
}

resource "terraform_data" "server" {
  count            = SERVERS
  triggers_replace = element(data.template_file.t.*.rendered, count.index)
}
"""
NEW_SERVERS = """
resource "terraform_data" "server" {
  count            = SERVERS
  triggers_replace = templatefile("${path.module}/t.tpl", { a = count.index })
}
"""
# The count of the texts, that of the servers, and the verdict.
COUNTS = {
    "fewer-zones": ("length(var.zones)", "var.servers", "different"),
    "fixed-texts": ("5", "var.servers", "different"),
    "many-texts": ("50", "var.servers", "not checked: only the old code calls element()"),
    "one-count": ("var.servers", "var.servers", "same"),
    "one-count-or-none": ("var.servers", 'var.env == "prod" ? var.servers : 0', "same"),
    "counted-texts": ("length(var.zones)", "length(data.template_file.t)", "same"),
}

CHILD = """
variable "text" {}
output "id" { value = "x" }
data "local_file" "f" { filename = var.text }
"""
CONSUMERS = {
    "resource": 'resource "terraform_data" "server" {\n  input = TEXT\n  WAIT\n}\n',
    "data": 'data "local_file" "f" {\n  filename = TEXT\n  WAIT\n}\n',
    "module": 'module "app" {\n  source = "./child"\n  text   = TEXT\n  WAIT\n}\n',
}
OLD_WAITING = """
data "template_file" "t" {
  template = file("${path.module}/t.tpl")
  vars     = { a = VALUE }
  WAIT
}
"""
NEIGHBOURS = """
locals {
  network = terraform_data.network.id
}

module "dns" {
  source = "./child"
  text   = "x"
}
"""
ON_NETWORK = "depends_on = [terraform_data.network]"
# The consumer, the var, the depends_on of the old block, that of the new consumer, and the verdict.
WAITS = {
    "added": (
        "resource",
        "1",
        "",
        ON_NETWORK,
        "different: terraform_data.server now has depends_on terraform_data.net",
    ),
    "through-a-local": ("resource", "1", "", "depends_on = [local.network]", "different"),
    "whole-module": ("resource", "module.dns.id", "", "depends_on = [module.dns]", "different"),
    "moved": ("resource", "1", ON_NETWORK, ON_NETWORK, "same"),
    "moved-and-unquoted": ("resource", "1", 'depends_on = ["terraform_data.network"]', ON_NETWORK, "same"),
    "implied": ("resource", "local.network", "", ON_NETWORK, "same"),
    "moved-to-a-data-source": ("data", "1", ON_NETWORK, ON_NETWORK, "same"),
    "defers-a-read": ("data", "local.network", "", ON_NETWORK, "not checked: data.local_file.f now has depends_on"),
    "defers-a-module": ("module", "1", ON_NETWORK, ON_NETWORK, "not checked: module.app now has depends_on"),
}

REMOTE = """
module "vpc" {
  source  = "acme/vpc/aws"
  version = "1.0.0"
}
"""
RAISED = REMOTE.replace("1.0.0", "1.2.0")
GIT = """
module "vpc" {
  source = "git::https://example.com/vpc.git?ref=v1.0.0"
}
"""
BYSTANDER = """
resource "terraform_data" "other" {
  WAIT
}
"""


def with_value(code, value):
    return code.replace("VALUE", value)


def modules():
    """The old and the new main.tf of each module."""
    for name, (old, new, _) in VALUES.items():
        yield name, with_value(OLD, old), with_value(NEW, new)
    for name, (texts, servers, _) in COUNTS.items():
        new = NEW_SERVERS.replace("SERVERS", servers.replace("data.template_file.t", "var.zones"))
        yield name, OLD_SERVERS.replace("TEXTS", texts).replace("SERVERS", servers), new
    for name, (kind, value, old_wait, new_wait, _) in WAITS.items():
        consumer, call = CONSUMERS[kind], 'templatefile("${path.module}/t.tpl", { a = VALUE })'
        old = OLD_WAITING.replace("WAIT", old_wait) + consumer.replace("WAIT", "").replace("TEXT", f"{T}.rendered")
        new = consumer.replace("WAIT", new_wait).replace("TEXT", call)
        yield name, with_value(old, value) + NEIGHBOURS, with_value(new, value) + NEIGHBOURS
    old, new = with_value(OLD, "var.text"), with_value(NEW, "var.text")
    yield "edited-template", old, new
    yield "bystander", old + BYSTANDER.replace("WAIT", ""), new + BYSTANDER.replace("WAIT", ON_NETWORK)
    yield "left-behind", old + f'output "o" {{ value = {T}.id }}\n', new + f'output "o" {{ value = {T}.id }}\n'
    yield "raised-version", old + REMOTE, new + RAISED
    yield "raised-and-read", with_value(OLD, "module.vpc.id") + REMOTE, with_value(NEW, "module.vpc.id") + RAISED
    yield "raised-ref", GIT, GIT.replace("1.0.0", "1.2.0")
    yield "kept-ref", GIT, GIT + "# A comment.\n"


@pytest.fixture(scope="module")
def judged(tmp_path_factory, terraform):
    top = tmp_path_factory.mktemp("by-hand") / "repository"
    for name, old, _ in modules():
        write_tree(top / name, {"main.tf": old, "variables.tf": VARIABLES, "t.tpl": TEMPLATE, "child/main.tf": CHILD})
    write_tree(top, {"edited-template/t.tpl": "a is ${urlencode(a)}.\n"})
    commit_all(top)
    write_tree(top, {f"{name}/main.tf": new for name, _, new in modules()} | {"edited-template/t.tpl": TEMPLATE})
    return verdicts(verify(top, terraform, "--base", "HEAD", "--format", "json"))


@pytest.mark.parametrize("name", [*VALUES, *COUNTS])
def test_a_call_on_one_side_is_the_same_only_if_a_sample_shows_its_effect(judged, name):
    assert judged[name, T].startswith((VALUES | COUNTS)[name][-1])


def test_a_call_dropped_from_the_template_is_found(judged):
    assert judged["edited-template", T].startswith("different")


@pytest.mark.parametrize("name", WAITS)
def test_an_added_depends_on_is_checked(judged, name):
    assert judged[name, T].startswith(WAITS[name][-1])


def test_a_depends_on_that_is_added_to_another_block_is_an_edit(judged):
    assert judged["bystander", T].startswith("same")
    assert judged["bystander", "terraform_data.other"] == "edited: its depends_on gained terraform_data.network"


def test_python_hcl2_finds_a_reference_that_was_left_behind(judged):
    assert judged["left-behind", T] == "different: only the new code fails (main.tf still refers to it)"


def test_a_changed_remote_module_is_not_checked(judged):
    assert judged["raised-version", "module.vpc"].startswith("not checked: its version changed")
    assert judged["raised-version", T].startswith("same")
    assert judged["raised-and-read", T] == "not checked: it reads module.vpc, whose source or version changed"
    assert judged["raised-ref", "module.vpc"].startswith("not checked: its source changed")
    assert ("kept-ref", "module.vpc") not in judged


def test_apply_verify_does_not_check_a_pin_that_it_raises(tmp_path, terraform):
    library = tmp_path / "library"
    for tag, code in (("v1.0.0", OLD), ("v1.1.0", NEW)):
        commit_all(write_tree(library, {"main.tf": with_value(code, "1"), "t.tpl": TEMPLATE}))
        git(library, "tag", tag)
    top = write_tree(tmp_path / "top", {"main.tf": GIT.replace("https://example.com/vpc.git", library.as_uri())})
    settings = mirror_settings(tmp_path, terraform.toolchain / "with-template") | {"GIT_ALLOW_PROTOCOL": "file"}
    options = ["--raise-pins", "--verify", "--engine", terraform.binary, "--format", "json"]
    done = codemod(top, "apply", *options, env=settings)
    assert verdicts(done)[".", "module.vpc"].startswith("not checked: it moves to another release")
    assert "ref=v1.1.0" in (top / "main.tf").read_text()

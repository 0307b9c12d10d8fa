"""A template of which the repository has text migrates, and that text is checked as the provider would get it."""

import pytest

from support.planning import READER, Planned

BLOCK = """
data "template_file" "boot" {
  template = %s
  vars     = { name = "web" }
}
"""
PARTS = """\
data "template_cloudinit_config" "parts" {
  gzip          = false
  base64_encode = false

  part {
    content = "%s"
  }
}
"""


def left(root, code, template, **options):
    return Planned(root, {"main.tf": code + BLOCK % template + READER}, **options).left


@pytest.mark.parametrize(
    ("default", "template", "codes"),
    [
        ("host $$${name}", 'replace(var.text, "$$", "$")', []),
        ("host @{name}", 'trimspace(replace(var.text, "@", "$"))', []),
        ("host NAME", 'replace(var.text, "/NAME/", terraform.workspace)', []),
        ("cost @@@{name}", 'replace(var.text, "@", "$")', ["T303.old-syntax"]),
        ("host @name@", 'replace(var.text, "/@([a-z]+)@/", "$${1}")', []),
        ("cost %@{name}", 'replace(var.text, "/[@#]/", "$")', ["T303.old-syntax"]),
        ("cost %@{name}", 'replace(var.text, lookup({ old = "@" }, "old"), "$")', ["T303.old-syntax"]),
        ("$${name}", 'format("50%%%s", var.text)', ["T303.old-syntax"]),
        ("", 'replace(var.text, "@", "$")', ["T906"]),
    ],
)
def test_a_default_behind_replace(default, template, codes, tmp_path):
    assert left(tmp_path, f'variable "text" {{\n  default = "{default}"\n}}\n', template) == codes


def test_each_replace_multiplies_the_texts_only_up_to_a_limit(tmp_path):
    steps = "".join(f'  t{n + 1} = replace(local.t{n}, "@", var.on ? "{n}@" : "@{n}")\n' for n in range(30))
    code = 'variable "on" {}\nlocals {\n  t0 = "@ $${name}"\n' + steps + "}\n"
    assert left(tmp_path, code, "local.t30") == []


@pytest.mark.parametrize(
    ("content", "codes"), [("host $${name}", []), ("plain", []), ("cost $$$${name}", ["T303.old-syntax"])]
)
def test_the_parts_of_a_cloudinit_block(content, codes, tmp_path):
    assert left(tmp_path, PARTS % content, "data.template_cloudinit_config.parts.rendered") == codes


@pytest.mark.parametrize("attribute", ["rendered", "part[0].content"])
@pytest.mark.parametrize(("content", "codes"), [("host $${name}", []), ("cost $$$${name}", ["T303.old-syntax"])])
def test_a_dynamic_part(attribute, content, codes, tmp_path):
    parts = """
data "cloudinit_config" "parts" {
  base64_encode = %s
  dynamic "part" {
    for_each = [{ text = "%s" }]
    content { content = part.value.text }
  }
}
"""
    code = parts % ("false" if attribute == "rendered" else "true", content)
    assert left(tmp_path, code, f"data.cloudinit_config.parts.{attribute}") == codes


CALLER = """\
module "config" {
  source = "./config"
  base   = path.module
  globs  = ["conf/**/*.{yaml,yml}"]
}
"""
LIBRARY = """\
variable "base" {}
variable "globs" {}

data "template_file" "doc" {
  %s
  vars = { size = 3 }
}

output "all" {
  value = [for doc in data.template_file.doc : doc.rendered]
}
"""
LISTINGS = [
    """for_each = toset(flatten([for glob in var.globs : fileset(var.base, glob)]))
  template = file("${var.base}/${each.key}")""",
    """for_each = toset(flatten([for glob in var.globs : [for f in fileset(var.base, glob) : "${var.base}/${f}"]]))
  template = file(each.value)""",
    """for_each = { for name in fileset(var.base, var.globs[0]) : name => true }
  template = file(format("%s/%s", var.base, each.key))""",
    """for_each = setunion([for glob in var.globs : fileset(var.base, glob)]...)
  template = file("${var.base}/${each.key}")""",
    """for_each = { for d in flatten([for g in var.globs : [for f in fileset(var.base, g) : { f = f }]]) : d.f => d }
  template = file("${var.base}/${each.value.f}")""",
    """count    = 1
  template = file("${var.base}/${sort(setunion(fileset(var.base, var.globs[0]), []))[count.index]}")""",
]


@pytest.mark.parametrize("listing", LISTINGS)
@pytest.mark.parametrize(
    ("text", "codes"), [("size: ${size}", []), ("size: 1", []), ("size: $$${size}", ["T303.possible-template"])]
)
def test_the_files_that_a_callers_glob_finds(listing, text, codes, tmp_path):
    files = {"main.tf": CALLER, "config/main.tf": LIBRARY % listing, "conf/eu/a.yml": text}
    assert Planned(tmp_path, files).left == codes


UNQUOTING = r"""replace(file("${path.module}/flow.json"), "\"$${name}\"", "$${name}")"""


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        ('{"a": "${name}", "b": ["${name}"]}', []),
        ('{"a": "${name}", "b": "x${name}"}', []),
        ('{"a": "${name}", "b": "x${ name }"}', ["T201"]),
        ('{"a": "${name}", "b": ${other}${name}${other}}', ["T201"]),
        ('{"a": "${name}", "b": ${length(name)}}', ["T201"]),
        ('{"a": "${name}", "b": "$${name}"}', ["T201"]),
        ('{"a": "${name}", "b": "${ name }"}', ["T201"]),
        ('{"a": $"${name}"}', ["T201"]),
        ('%{ if false }"${name}"%{ endif }', ["T201"]),
    ],
)
def test_replace_moves_behind_templatefile_only_if_it_just_unquotes(text, codes, tmp_path):
    (tmp_path / "flow.json").write_text(text)
    assert left(tmp_path, "", UNQUOTING, terraform_version="1.5") == codes


WAITING = """\
resource "null_resource" "prepare" {
  provisioner "local-exec" {
    command = "./prepare.sh"
  }
}

resource "terraform_data" "network" {}

data "template_file" "name" {
  template = "net-$${id}"
  vars     = { id = terraform_data.network.id }
}

data "template_file" "boot" {
  template   = file("${path.module}/boot.tpl")
  vars       = { name = data.template_file.name.rendered }
  depends_on = [null_resource.prepare]
}
"""


def test_a_block_that_waits_by_its_own_depends_on_keeps_no_other_block(tmp_path):
    planned = Planned(tmp_path, {"main.tf": WAITING + READER, "boot.tpl": "${name}"})
    assert planned.statuses == {"data.template_file.name": "migrated", "data.template_file.boot": "unsafe"}
    assert "depends_on = [null_resource.prepare]" in planned.new["main.tf"]

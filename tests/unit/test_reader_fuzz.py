"""Seeded fuzzing of the readers: whatever a file holds, the run ends with findings, and other modules still migrate.

READER_FUZZ_EXAMPLES and READER_FUZZ_SEED run it wider.
"""

import os
import random
import re

import pytest

from codemod.analysis.files.shell import written_by
from codemod.hcl.evaluation.functions import ON_SHAPES, ON_VALUES
from support import write_tree
from support.planning import MODULE, Planned

EXAMPLES = int(os.environ.get("READER_FUZZ_EXAMPLES", "15"))
FIRST_SEED = int(os.environ.get("READER_FUZZ_SEED", "0"))

OTHER = {f"other/{name}".replace("boot", "own"): text.replace("boot", "own") for name, text in MODULE.items()}
MAIN = """\
terraform {
  required_version = ">= 1.0, < 2.0"
}

variable "text" {
  default = "a-$${name}"
}

locals {
  size = 2
}

resource "null_resource" "prepare" {
  provisioner "local-exec" {
    command = "cd out && echo 'a' > \\"b.txt\\" 2>&1; sed -i s/a/b/ c | curl -so d $(cat e)"
  }
}

data "template_file" "boot" {
  count      = local.size
  template   = replace(var.text, "-", "_")
  vars       = { name = "web", size = 010 }
  depends_on = [null_resource.prepare]
}

data "template_file" "files" {
  for_each = fileset(path.module, "{a,b}*.tpl")
  template = file("${path.module}/${each.key}")
  vars     = { name = "web", size = local.size * 3 }
}

output "boot" {
  value = [data.template_file.boot[0].rendered, data.template_file.files]
}
"""
FILES = {
    "app/main.tf": MAIN,
    "app/a.tpl": '${name} $${a} %{ if size > 1 ~}${floor(size / 2)}%{ endif } ${substr(name, 0, 1)} ${"\\u00e9"}\n',
    "app/extra.tf.json": '{"locals": {"a": [1.5, null, "${data.template_file.boot[0].rendered}"]}}',
    "app/terraform.tfvars": 'text = "b-$${name}"\n',
    "app/.terraform.lock.hcl": 'provider "registry.terraform.io/hashicorp/template" {\n  version = "2.2.0"\n}\n',
    "app/.terraform-version": "latest:^1\\.\\(9\\|10\\)\\.[0-9]\\+$\n",
    "app/.tool-versions": "terraform latest:1.9 1.5.7 # a\n",
    "app/.tfswitch.toml": 'version = "1.9.1"\nproduct = "terraform"\n',
    "app/mise.toml": '[tools]\nterraform = [{ version = "prefix:1.9" }, "1"]\n',
    "app/.gitignore": "*.log\n!/a[0-9].log\n**/out/\n",
    "app/atlantis.yaml": "projects:\n  - &a {dir: '{.,b/*}', terraform_version: v1.9.0}\n  - {<<: *a, dir: c}\n",
    "live/env.yaml": "source: ../app\nnames: [a, 1.5, 2020-01-01]\n",
    "live/root.hcl": """\
remote_state {
  generate = { path = "backend.tf", if_exists = "overwrite" }
}

generate "extra" {
  path     = "extra.tf"
  disable  = false
  contents = <<-EOF
    output "${basename(get_terragrunt_dir())}" {
      value = data.template_file.boot[0].rendered
    }
  EOF
}
""",
    "live/terragrunt.hcl": """\
include "root" {
  path = "root.hcl"
}

locals {
  env = yamldecode(file("env.yaml"))
}

terraform {
  source = try(local.env.source, "../app")
}

terraform_version_constraint = ">= 1.0"
inputs = merge({ for name in local.env.names : name => 1 }, { text = "${element(local.env.names, 3)}" })
""",
    "live/unit/terragrunt.hcl": 'terraform {\n  source = "${get_repo_root()}/app"\n}\ninputs = { text = values.a }\n',
    "live/stack/terragrunt.stack.hcl": 'unit "a" {\n  source = "../unit"\n  path = "a"\n  values = { a = 1 }\n}\n',
    ".github/workflows/ci.yml": """\
on: {workflow_call: {inputs: {tf: {default: 1.9.0}}}}
env: {TF: "${{ matrix.tf }}"}
jobs:
  plan:
    strategy: {matrix: {tf: [~1.9, "${{ inputs.tf }}"], include: [{tf: 1.10.1}]}}
    steps:
      - uses: opentofu/setup-opentofu@v1
        with: {tofu_version_file: app/.tool-versions}
      - uses: hashicorp/setup-terraform@v3
        with: {terraform_version: "${{ env.TF }}"}
      - run: cd app && terraform -chdir=. plan
        working-directory: .
""",
}
PIECES = [
    *"\0\n\r\t \"'\\/.,:=*-#&!?<>|$%{}[]()\ufeff\udcff\u00b2\u0663", "${", "%{", "${{", "<<", "null", "true",
    '""', "[]", "{}", "..", "-1", "0x", "1e999", "9" * 5000, "\\u0000", "\\0", "\\ud800",
    "\\U00110000", "!!binary ", "\n<<<<<<< a\n",
]  # fmt: skip


def mutated(chance, text):
    tokens = re.findall(r"(?s)\w+|.", text)
    for _ in range(chance.choice([1, 1, 2, 4])):
        start = chance.randrange(len(tokens) + 1)
        end = start + chance.choice([0, 1, 1, 3])
        repeated = tokens[start:end] * chance.choice([2, 300])
        tokens[start:end] = chance.choice(
            [[], repeated, chance.sample(text.split(), 1), *[[chance.choice(PIECES)]] * 4]
        )
    return "".join(tokens)


def plan(root, files):
    encoded = {name: text.encode(errors="surrogateescape") for name, text in files.items()}
    planned = Planned(root, encoded)
    assert "other/main.tf" in planned.new
    return planned


@pytest.fixture
def repository(tmp_path):
    return write_tree(tmp_path, OTHER | FILES)


def test_the_files_are_valid_before_they_are_mutated(repository):
    assert plan(repository, {}).left == []


@pytest.mark.parametrize("name", FILES)
def test_a_mutated_file_ends_no_run(name, repository):
    for seed in range(FIRST_SEED, FIRST_SEED + EXAMPLES):
        text = mutated(random.Random(f"{name} {seed}"), FILES[name])
        try:
            plan(repository, {name: text})
        except Exception as error:
            raise AssertionError(f"seed {seed}: {text[:3000]!r}") from error


LEAVES = ['"a"', '""', '"1"', '"%s"', '"\\u0000"', "0", "-1", "2.5", "1e300", "true", "null", "[]", "{}", "local.other"]
FORMS = [
    "[@, @]", "{ a = @ }", "{ (@) = @ }", "(@ ? @ : @)", "(@ / @)", "(@ % @)", "(@ == @)", "(@ && @)", "(-@)", "(@)[@]",
    "(@)[*].a", "[for k, v in @ : @ if @]", "{ for v in @ : @ => v... }", '"a${@}"', '"%{ for v in @ }${v}%{ endfor }"',
]  # fmt: skip
FUNCTIONS = [*ON_SHAPES, *ON_VALUES, *"try can file fileexists abspath get_env yamldecode".split()]
FUNCTIONS += ["find_in_parent_folders", "read_terragrunt_config"]


def expression(chance, depth):
    if not depth:
        return chance.choice(LEAVES)
    call = f"{chance.choice(FUNCTIONS)}({chance.choice(['', '@', '@', '@, @', '@, @, @', '[@]...'])})"
    return re.sub(
        "@", lambda _: expression(chance, chance.randrange(depth)), chance.choice([call, chance.choice(FORMS)])
    )


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("app/main.tf", "size = 2", "other = {}\n  size = %s"),
        ("live/terragrunt.hcl", 'try(local.env.source, "../app")', "%s"),
        ("live/terragrunt.hcl", '"${element(local.env.names, 3)}"', "%s"),
    ],
)
def test_any_expression_is_evaluated_or_refused(name, old, new, repository):
    for seed in range(FIRST_SEED, FIRST_SEED + EXAMPLES * 4):
        code = expression(random.Random(seed), 3)
        try:
            plan(repository, {name: FILES[name].replace(old, new % code)})
        except Exception as error:
            raise AssertionError(f"seed {seed}: {code}") from error


def test_no_shell_command_hides_a_redirection():
    command = "cd out && A=1 sed -n 1p 'a b' | curl -so \"c\" $(cat d) `uname`; cp -r e f/ && tar czf g h"
    for seed in range(FIRST_SEED, FIRST_SEED + EXAMPLES * 40):
        written = written_by("echo a > boot.tpl\n" + mutated(random.Random(seed), command))
        assert written is None or "boot.tpl" in written, seed

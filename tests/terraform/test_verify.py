"""`verify` on a migration that is only planned, and what it does to the machine."""

import os
from contextlib import closing

import pytest

from codemod.migration.carry_out import carry_out
from codemod.migration.plan import Plan
from codemod.programs.terraform import Terraform
from codemod.project.options import Options
from codemod.verify.prover import Prover
from support import codemod, read_tree, write_tree
from support.verify import mirror_settings, template_file, verdicts, verify

T = "data.template_file.t"
PLAIN = {"main.tf": template_file("n = var.n", before='variable "n" {}'), "t.tpl": "${jsonencode(n)}\n"}
PROVIDER_1 = 'provider "template" {\n  version = "1.0.0"\n}\n'
OLD_STYLE = """
variable "names" {
  type = "list"
}

data "template_file" "t" {
  count    = "${length(var.names) > 0}"
  template = "${file("${path.module}/t.tpl")}"

  vars {
    "first" = "${element(concat(var.names, list("")), count.index)}",
    zone    = "${lookup(map("a", "b"), "a")}"
  }
}

output "text" {
  value = "${data.template_file.t.rendered}"
}
"""


def reading(expression, before=""):
    return {"main.tf": template_file(f"a = {expression}", before=before), "t.tpl": "a is ${a}\n"}


SAME = {
    "splat": reading('join(",", aws_instance.a.*.private_ip)'),
    "index": reading("aws_instance.a[4].network[0].address"),
    "loop": reading('join(",", [for k, v in var.m : "${k}=${v.port + 1}" if v.on])', 'variable "m" {}'),
    "lookup": reading("local.sizes[var.env]", 'variable "env" {}\nlocals {\n  sizes = { dev = 1, prod = 3 }\n}'),
    "network": reading("cidrhost(aws_vpc.a.cidr_block, 10)"),
    "json": reading("jsondecode(data.http.a.body).db.host"),
    "typed": reading(
        "var.o.ports[0] + var.o.extra",
        'variable "o" {\n  type = object({ ports = list(number), extra = optional(number, 1), tags = set(string) })\n}',
    ),
    "only-the-default-fits": reading('regex("^v(\\\\d+)$", var.v)[0]', 'variable "v" {\n  default = "v12"\n}'),
    "no-sample-fits-a-local": reading("local.n", 'locals {\n  n = regex("^v(\\\\d+)$", aws_x.a.version)[0]\n}'),
    "missing-data-file": reading('file("~/no/such/key.pub")'),
    "clock": reading('"${timestamp()} ${uuid()}"'),
    "marked": reading('sensitive("x")'),
    "edited-template": {"main.tf": template_file("a = 1"), "t.tpl": "$$${a} %${a}\n"},
    "template-reads-a-file": {"main.tf": template_file(), "t.tpl": '${file("banner.txt")}\n'},
    "chosen-template": {
        "main.tf": template_file(before='variable "os" {}').replace("/t.tpl", "/os/${var.os}.tpl"),
        "os/linux.tpl": "linux\n",
    },
    "callers-template": {
        "main.tf": 'variable "text" {}\n' + template_file("n = 1").replace('file("${path.module}/t.tpl")', "var.text"),
        ".codemod.toml": 'assume = ["T906"]\n',
    },
    "switched-off": {"main.tf": template_file(inside="count = 0", reader=f"{T}[*].rendered"), "t.tpl": "x"},
    "whole-objects": {
        "main.tf": template_file("k = each.key", inside="for_each = toset(module.a.names)", reader=T),
        "t.tpl": "${k}\n",
    },
    "vars-from-a-child": {
        "main.tf": template_file(before='module "m" {\n  source = "./m"\n}').replace("{  }", "module.m.settings"),
        "m/main.tf": 'output "settings" {\n  value = { a = "x", n = 1 }\n}\n',
        "t.tpl": '${a == "x"} ${n}\n',
    },
    "vars-from-a-loop": {
        "main.tf": template_file(before='variable "m" {}').replace("{  }", "{ for k, v in var.m : k => upper(v) }"),
        "t.tpl": "${a}.",
    },
    "objects-in-a-loop": {
        "main.tf": template_file(
            inside='for_each = toset(["a", "b"])', reader=f"{{ for k, t in {T} : k => [t.id, aws_x.a[k].id] }}"
        ),
        "t.tpl": "x",
    },
    "counted-ids": {"main.tf": template_file(inside="count = 2", reader=f"length({T}.*.id)"), "t.tpl": "x"},
    "old-style": {"main.tf": OLD_STYLE, "t.tpl": "${first} ${zone}\n"},
    "provider-1-alike": {"main.tf": PROVIDER_1 + OLD_STYLE, "t.tpl": "${first} $${HOME}\n"},
}
NOT_CHECKED = {
    "provider-1-dollars": ({"main.tf": PROVIDER_1 + OLD_STYLE, "t.tpl": "${first} $$HOME\n"}, "provider 1.x is pinned"),
    "provider-1-bool": (
        {"main.tf": PROVIDER_1 + OLD_STYLE.replace("zone ", "on = true\nzone "), "t.tpl": "on: ${on}\n"},
        'makes "1" or "0"',
    ),
    "missing-template": ({"main.tf": template_file()}, "the old block renders on no sample"),
    "missing-var": ({"main.tf": template_file(), "t.tpl": "${a}."}, "the old block renders on no sample"),
    "random-template": ({"main.tf": template_file(), "t.tpl": "id ${uuid()}"}, "uuid()"),
    "time-of-the-plan": (
        reading('templatefile("${path.module}/now.tpl", {})') | {"now.tpl": "at ${plantimestamp()}"},
        "plantimestamp()",
    ),
    "random-default": (
        {
            "main.tf": 'variable "text" {\n  default = "id $${uuid()}"\n}\n'
            + template_file().replace('file("${path.module}/t.tpl")', "var.text")
        },
        "uuid()",
    ),
    "never-on": (
        {"main.tf": template_file(inside='count = md5(aws_x.a.id) == "" ? 1 : 0', reader="1"), "t.tpl": "x"},
        "gives no instance on any sample",
    ),
}


@pytest.fixture(scope="module", params=["terraform", "tofu"])
def judged(request, tmp_path_factory):
    top = tmp_path_factory.mktemp("planned") / "top"
    modules = SAME | {name: files for name, (files, _) in NOT_CHECKED.items()}
    for name, files in modules.items():
        write_tree(top / name, files)
    write_tree(top, {"template-reads-a-file/banner.txt": "hello"})
    before = read_tree(top)
    done = verify(top, request.getfixturevalue(request.param), "--format", "json", "--terraform-version", "1.11")
    assert read_tree(top) == before
    return done


def test_right_migrations_are_the_same(judged):
    found = {name: verdicts(judged).get((name, T), "none") for name in SAME}
    assert {name: verdict for name, verdict in found.items() if not verdict.startswith("same")} == {}


@pytest.mark.parametrize("name", NOT_CHECKED)
def test_what_cannot_be_judged_is_not_checked(judged, name):
    verdict = verdicts(judged)[name, T]
    assert verdict.startswith("not checked")
    assert NOT_CHECKED[name][1] in verdict


def test_only_a_difference_exits_1(judged):
    assert judged.returncode == 0


def test_nothing_runs_or_is_written_outside_the_scratch_folder(tmp_path, terraform):
    top, temporary = tmp_path / "a [b] $1", tmp_path / "tmp"
    temporary.mkdir()
    code = f"""
terraform {{
  backend "no-such-backend" {{}}
}}

resource "null_resource" "first" {{
  provisioner "local-exec" {{
    command = "touch {tmp_path}/ran"
  }}
}}

resource "template_dir" "d" {{
  source_dir      = "${{path.module}}/in"
  destination_dir = "{tmp_path}/live"
  vars            = {{ id = null_resource.first.id }}
}}
"""
    write_tree(top, {"main.tf": code, "in/a": '${id} ${file("note")}', "note": "n", "terraform.tfstate": "{}"})
    write_tree(tmp_path, {"live/kept": "kept"})
    mirror_settings(tmp_path, terraform.toolchain / "with-template")
    foreign = {
        "TF_DATA_DIR": str(top / "data"),
        "TF_LOG": "debug",
        "TF_LOG_PATH": str(top / "log"),
        "TF_CLI_ARGS": "-var-file=none.tfvars",
        "TF_WORKSPACE": "live",
        "TF_CLI_CONFIG_FILE": "../terraformrc",
        "TMPDIR": str(temporary),
    }
    before = read_tree(tmp_path)
    done = verify(top, terraform, "--unsafe-fixes", env=foreign)
    assert done.stdout.startswith("main.tf:12: template_dir.d: same: 1 sample; real template, invented values\n")
    assert read_tree(tmp_path) == before
    assert (top / "terraform.tfstate").read_text() == "{}"
    assert os.listdir(temporary) == []


def test_a_missing_provider_or_engine_exits_2_and_names_the_way_out(tmp_path, terraform):
    top = write_tree(tmp_path / "top", PLAIN)
    without = mirror_settings(tmp_path, terraform.toolchain / "without-template")
    for engine, cause in ((terraform.binary, "cannot install hashicorp/template"), ("no-such", "cannot find no-such")):
        done = codemod(top, "verify", "--engine", engine, env=without)
        assert (done.returncode, done.stdout) == (2, "")
        assert cause in done.stderr
        assert "--plan" in done.stderr


def test_an_engine_that_is_too_old_is_named_so(tmp_path, terraform):
    top, plugins = write_tree(tmp_path / "top", PLAIN), terraform.toolchain / "0.11/bin"
    done = codemod(top, "verify", "--engine", plugins / "terraform", env={"TF_CLI_ARGS_init": f"-plugin-dir={plugins}"})
    assert done.returncode == 2
    assert "Pass a newer one with --engine" in done.stderr


def test_a_provider_that_cannot_start_exits_2(tmp_path, terraform):
    real = next((terraform.toolchain / "with-template").glob("registry.terraform.io/hashicorp/template/*/*/*"))
    broken = write_tree(tmp_path / "plugins", {real.relative_to(terraform.toolchain / "with-template"): b"\0"})
    next(broken.rglob(real.name)).chmod(0o755)
    top = write_tree(tmp_path / "top", PLAIN)
    done = verify(top, terraform, env={"TF_CLI_ARGS_init": f"-backend-config=x -plugin-dir '{broken}'"})
    assert done.returncode == 2
    assert "cannot run hashicorp/template" in done.stderr
    assert "--plan" in done.stderr


@pytest.mark.parametrize(
    "fault",
    [
        "echo 'Error: write scratch.tfplan: no space left on device' >&2; exit 1",
        "echo PK >scratch.tfplan",
    ],
)
def test_a_full_disk_gives_one_message_and_exit_2(tmp_path, fault):
    top = write_tree(tmp_path / "top", PLAIN)
    engine = write_tree(tmp_path, {"engine": f'#!/bin/sh\n[ "$1" = plan ] || exit 0\n{fault}\n'}) / "engine"
    engine.chmod(0o755)
    done = codemod(top, "verify", "--engine", engine)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert "TMPDIR" in done.stderr


def test_a_chain_is_evaluated_once_for_each_sample(tmp_path, terraform):
    """The engine's input must grow with the length of a chain, not with its square."""
    spy = f'#!/bin/sh\ncat *.tf >>"$SEEN"\nexec "{terraform.binary}" "$@"\n'
    (write_tree(tmp_path, {"engine": spy}) / "engine").chmod(0o755)
    sizes = []
    for length in (5, 20):
        values = ["var.first", *(f"data.template_file.t{n}.rendered" for n in range(length - 1))]
        blocks = (template_file(f"a = {value}", reader="1").replace('"t"', f'"t{n}"') for n, value in enumerate(values))
        code = 'variable "first" {}\n' + "".join(block.partition("output")[0] for block in blocks)
        top, seen = write_tree(tmp_path / f"chain{length}", {"main.tf": code, "t.tpl": "${a}."}), tmp_path / f"{length}"
        done = verify(top, terraform, "--engine", tmp_path / "engine", env={"SEEN": str(seen)})
        assert f"{length} same, 0 different" in done.stdout
        sizes.append(seen.stat().st_size)
    assert sizes[1] < 4.5 * sizes[0]


def test_what_terragrunt_lays_over_a_module_is_not_checked(tmp_path, terraform):
    unit = 'terraform {\n  source = "../modules/%s"\n}\n'
    files = {f"modules/{name}/{file}": text for name in ("a", "b", "c") for file, text in PLAIN.items()}
    files |= {f"{name}/terragrunt.hcl": unit % name for name in ("a", "b", "c")}
    files |= {"a/t.tpl": "${n}, too\n", "b/more.tf": f'output "more" {{\n  value = {T}.rendered\n}}\n'}
    found = verdicts(verify(write_tree(tmp_path / "top", files), terraform, "--format", "json"))
    results = {module: verdict.partition(":")[0] for (module, address), verdict in found.items() if address == T}
    assert results == {"modules/a": "not checked", "modules/b": "not checked", "modules/c": "same"}


def test_a_cancelled_run_leaves_no_scratch_folder(tmp_path):
    top, temporary = write_tree(tmp_path / "top", PLAIN), tmp_path / "tmp"
    temporary.mkdir()
    cancelling = write_tree(tmp_path, {"engine": '#!/bin/sh\n[ "$1" != plan ] || kill -TERM $PPID\n'}) / "engine"
    cancelling.chmod(0o755)
    done = codemod(top, "verify", "--engine", cancelling, env={"TMPDIR": str(temporary)})
    assert (done.returncode, os.listdir(temporary)) == (130, [])


def test_bad_arguments_exit_2(tmp_path, terraform):
    top = write_tree(tmp_path / "top", {"main.tf": ""})
    missing = verify(top, terraform, "no-such-folder")
    assert (missing.returncode, "incomplete" in missing.stdout) == (2, True)
    assert verify(top, terraform, "--plan", "plan.json", "--base", "HEAD").returncode == 2
    assert "no other option" in codemod(top, "verify", "--plan", "plan.json", "--unsafe-fixes").stderr
    done = verify(top, terraform)
    assert done.returncode == 0
    assert "--base" in done.stdout


@pytest.fixture
def engine(tmp_path, terraform, monkeypatch):
    for name, value in mirror_settings(tmp_path, terraform.toolchain / "with-template").items():
        monkeypatch.setenv(name, value)
    return Terraform(terraform.binary)


def test_a_migration_that_differs_is_not_written(tmp_path, engine):
    top = write_tree(tmp_path / "top", PLAIN)
    (right,) = Plan([str(top)], Options())
    wrong = right._replace(changes=[c._replace(new=c.new.replace(b"tostring(var.n)", b"var.n")) for c in right.changes])
    before = read_tree(top)
    with closing(Prover(engine)) as prover:
        differing, agreeing = prover.check([wrong, right])
    assert [finding.code for finding in carry_out(differing, write=True).findings] == ["T601"]
    assert read_tree(top) == before
    assert [verdict.result for verdict in carry_out(agreeing, write=True).verdicts] == ["same"]
    assert b"templatefile" in read_tree(top)["main.tf"]


def test_apply_verify_reports_what_it_proved(tmp_path, engine):
    top = write_tree(tmp_path / "top", PLAIN)
    settings = {"TF_CLI_CONFIG_FILE": os.environ["TF_CLI_CONFIG_FILE"]}
    done = codemod(top, "apply", "--verify", "--engine", engine.path, "--format", "json", env=settings)
    assert verdicts(done)[".", T].startswith("same")
    assert b"templatefile" in read_tree(top)["main.tf"]


def test_one_bad_module_hides_no_other(tmp_path, terraform):
    bad = {
        "default": reading("var.l[0]", 'variable "l" {\n  type    = list(number)\n  default = ["a"]\n}'),
        "type": reading("var.l[0]", 'variable "l" {\n  type = list(no_such)\n}'),
        "function": reading("no_such(1)"),
        "provider": {"main.tf": template_file(), "t.tpl": "${absent}."},
    }
    for name, files in (bad | {"good": PLAIN}).items():
        write_tree(tmp_path / "top" / name, files)
    found = verdicts(verify(tmp_path / "top", terraform, "--format", "json"))
    assert {module: verdict.partition(":")[0] for (module, _), verdict in found.items()} == {
        "good": "same",
        "default": "same",
        "type": "not checked",
        "function": "not checked",
        "provider": "not checked",
    }


def test_what_only_a_resource_gives_is_no_difference(terraform, tmp_path):
    code = """
        variable "out" {}
        variable "settings" {}
        resource "template_dir" "d" {
          source_dir      = "${path.module}/conf"
          destination_dir = var.out
          vars            = var.settings
        }
        resource "template_file" "t" {
          template = "text"
          vars     = var.settings
        }
        output "read" { value = [template_dir.d.vars, null] }
        output "read_too" { value = template_file.t.vars }
    """
    write_tree(tmp_path, {"m/main.tf": code, "m/conf/a": "text"})
    found = verdicts(verify(tmp_path, terraform, "--format", "json"))
    assert found["m", "template_dir.d"].startswith("same")
    assert found["m", "template_file.t"].startswith("not checked")

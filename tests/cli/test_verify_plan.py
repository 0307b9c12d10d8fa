"""codemod verify --plan: real plans for what the engines write, small made ones for the rarer entries."""

import contextlib
import json
import shlex
import shutil

import pytest

from codemod.live.plan import check as plan_check
from codemod.live.plan import model as plan_check_model
from support import codemod, write_tree

SECRET = "hunter2"
OLD = {
    "src/a": "a=${a}\n",
    "src/sub/b": "b\n",
    "boot.tpl": "password=${password}\n",
    "main.tf": """
variable "password" {
  default   = "hunter2"
  sensitive = true
}

data "template_file" "boot" {
  template = file("boot.tpl")
  vars     = { password = var.password }
}

resource "template_file" "note" {
  template = "x"
}

resource "template_dir" "one" {
  source_dir      = "src"
  destination_dir = "${abspath(path.module)}/out/one"
  vars            = { a = 1 }
}

module "m" {
  source   = "./m"
  for_each = toset(["x.y"])
}

resource "terraform_data" "updated" {
  input = { boot = data.template_file.boot.rendered }
}

resource "null_resource" "server" {
  triggers = { user_data = data.template_file.boot.rendered }
}

resource "local_file" "own" {
  filename = "out/own"
  content  = data.template_file.boot.rendered
}

data "local_file" "late" {
  filename = "${template_dir.one.destination_dir}/a"
}

output "boot" {
  value = data.template_file.boot.rendered
}
""",
    "m/main.tf": """
resource "template_dir" "many" {
  count           = 2
  source_dir      = "${path.root}/src"
  destination_dir = "${path.root}/out/${count.index}"
  vars            = { a = count.index }
}
""",
}
UNRELATED = """
resource "local_file" "extra" {
  filename = "out/one/extra"
  content  = "x"
}

resource "local_file" "several" {
  for_each        = toset(["a"])
  filename        = "elsewhere/${each.value}"
  content         = "x"
  file_permission = "0644"
}

output "late" {
  value = data.local_file.late.content
}
"""


@pytest.fixture(scope="module", params=["terraform", "tofu"])
def migrated(request, tmp_path_factory):
    """An engine, a stack that it applied and that was then migrated, and a copy to restore the stack from."""
    engine, folder = request.getfixturevalue(request.param), tmp_path_factory.mktemp("plans")
    engine.apply(write_tree(folder / "stack", OLD))
    assert codemod(folder / "stack", "apply").returncode == 0
    engine.init(folder / "stack")
    return engine, folder / "stack", shutil.copytree(folder / "stack", folder / "copy", symlinks=True)


@pytest.fixture
def stack(migrated):
    _, stack, copy = migrated
    yield stack
    shutil.rmtree(stack)
    shutil.copytree(copy, stack, symlinks=True)


@pytest.fixture
def check(capsys):
    def run(path, status):
        with contextlib.chdir(path.parent):
            code = plan_check.run(path.name)
        output = "".join(capsys.readouterr())
        assert code == status, output
        assert SECRET not in output
        return output

    return run


@pytest.fixture
def check_plan(migrated, stack, check):
    def run(*arguments, status):
        engine = migrated[0]
        engine.run(stack, "plan", "-out=plan", *arguments)
        (stack / "plan.json").write_text(engine.run(stack, "show", "-json", "plan").stdout)
        return check(stack / "plan.json", status)

    return run


def problems(output):
    section = output.partition("Not explained by the migration:\n")[2].partition("\n\n")[0]
    return dict(line.strip().split(": ", 1) for line in section.splitlines())


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_the_plan_of_a_migration_passes(check_plan, stack, check, migrated):
    output = check_plan(status=0)
    assert 'module.m["x.y"].local_file.many (4 instances): new in place of a template_dir, with the bytes' in output
    assert "null_resource.server: the same values; only what is sensitive changes" in output
    assert "data.local_file.late: read during apply" in output
    assert all(f"  {address}: leaves state" in output for address in ("template_dir.one", "template_file.note"))

    assert "binary plan" in check(stack / "plan", 2)
    assert "this is state" in check(stack / "terraform.tfstate", 2)
    (stack / "state.json").write_text(migrated[0].run(stack, "show", "-json").stdout)
    assert "this is state" in check(stack / "state.json", 2)
    (stack / "log.json").write_text(migrated[0].run(stack, "plan", "-json").stdout)
    assert "log of `plan -json`" in check(stack / "log.json", 2)


DATA_ONLY = """
data "template_file" "boot" {
  template = "text"
}

resource "terraform_data" "server" {
  input = data.template_file.boot.rendered
}
"""
BACKEND = """
terraform {
  backend "local" {
    path = "elsewhere.tfstate"
  }
}
"""


@pytest.mark.parametrize(
    ("backend", "sign"),
    [("", "it lists data.template_file.boot"), (BACKEND, "lock.hcl lists it")],
    ids=["state", "lock"],
)
@pytest.mark.parametrize("engine", ["terraform", "tofu"])
def test_a_plan_without_changes_fails_while_state_needs_the_provider(request, tmp_path, check, engine, backend, sign):
    engine, stack = request.getfixturevalue(engine), write_tree(tmp_path / "stack", {"main.tf": DATA_ONLY + backend})

    def planned():
        engine.init(stack)
        engine.run(stack, "plan", "-out=plan")
        return write_tree(stack, {"plan.json": engine.run(stack, "show", "-json", "plan").stdout}) / "plan.json"

    engine.init(stack)
    engine.run(stack, "apply", "-auto-approve")
    assert check(planned(), 0) == "The plan changes nothing.\n"  # the old code needs the provider too
    assert codemod(stack, "apply").returncode == 0
    output = check(planned(), 1)
    assert sign in output
    assert "Run `codemod state --apply`" in output
    assert "`codemod state` tells" in check(shutil.copy(stack / "plan.json", tmp_path / "plan.json"), 0)
    engine.run(stack, "state", "rm", "data.template_file.boot")
    assert check(planned(), 0) == "The plan changes nothing.\n"


def test_a_fresh_runner_passes_unless_a_file_would_change(check_plan, stack):
    shutil.rmtree(stack / "out")
    assert "local_file.own: gone or edited here, and written again as it was" in check_plan(status=0)
    assert "written again: content changes" in problems(check_plan("-var=password=other", status=1))["local_file.own"]


def test_changed_bytes_and_other_work_are_named(check_plan, stack):
    write_tree(stack, {"boot.tpl": "password=${password}", "src/sub/b": "B\n", "more.tf": UNRELATED})
    edit(stack / "m/main.tf", "/out/", "/moved/")
    found = problems(check_plan(status=1))
    assert found == {
        "null_resource.server": "replaced: triggers.user_data changes",
        "terraform_data.updated": "updated: input.boot changes; output is known only after apply",
        "local_file.own": "replaced: content changes",
        'local_file.one["sub/b"]': "created: content differs from the file that is here",
        "local_file.extra": "created, and not in the form that replaces a template_dir",
        'local_file.several["a"]': "created, and not in the form that replaces a template_dir",
        'module.m["x.y"].template_dir.many[0]': "forgotten, but no local_file is in its destination_dir",
        'module.m["x.y"].template_dir.many[1]': "forgotten, but no local_file is in its destination_dir",
        "output.boot": "value changes",
        "output.late": "added",
    } | {
        f'module.m["x.y"].local_file.many["{key}"]': "created: filename is in no destination_dir of a template_dir"
        for key in ("0/a", "0/sub/b", "1/a", "1/sub/b")
    }


def test_destroying_a_template_dir_fails(check_plan, stack):
    edit(stack / "main.tf", "destroy = false", "destroy = true")
    assert "deletes its whole destination_dir" in problems(check_plan(status=1))["template_dir.one"]


@pytest.mark.parametrize("option", ["-target=null_resource.server", "-refresh-only"])
def test_a_partial_plan_fails(check_plan, option):
    assert "terraform_data.updated" in problems(check_plan(option, status=1))["the plan"]


def test_the_printed_target_works_in_a_child_module(check_plan, stack, migrated):
    (stack / "override.tf").write_text('resource "null_resource" "server" {\n  triggers = { a = uuid() }\n}\n')
    [command] = [line for line in check_plan(status=1).splitlines() if line.startswith("  terraform apply ")]
    planned = migrated[0].run(stack, "plan", *shlex.split(command)[2:]).stdout
    assert 'module.m["x.y"].local_file.many[' in planned


def resource(actions, before=None, after=None, *, beside=None, **more):
    change = {"actions": actions, "before": before, "after": after, "before_sensitive": {}, "after_sensitive": {}}
    names = {"address": "aws_instance.web", "mode": "managed", "type": "aws_instance", "name": "web"}
    return names | {"change": change | more} | (beside or {})


def plan_of(*resources, **parts):
    return {"format_version": "1.2", "resource_changes": resources} | parts


def output(before, after, **more):
    return plan_of(output_changes={"o": {"actions": ["update"], "before": before, "after": after} | more})


UPDATE, REPLACE, MARKED = ["update"], ["delete", "create"], {"after_sensitive": {"a": True}}
PUBLIC = {"before_sensitive": False, "after_sensitive": False}


@pytest.mark.parametrize(
    ("plan", "expected"),
    [
        (plan_of(resource(["create"], None, {})), "aws_instance.web: created"),
        (plan_of(resource(["delete"], {})), "aws_instance.web: destroyed"),
        (plan_of(resource(["forget"], {})), "aws_instance.web: forgotten"),
        (plan_of(resource(["teleport"])), "does not know"),
        (plan_of(resource(["no-op"], importing={"id": SECRET})), "imported"),
        (plan_of(resource(UPDATE, {"a": 1}, {"a": 1})), "does not show in what"),
        (plan_of(resource(UPDATE, {"a": 1}, {"a": True}, **MARKED)), "updated: a changes"),
        (plan_of(resource(UPDATE, {"a": [1]}, {"a": [True, 2]})), "updated: a changes"),
        (plan_of(resource(UPDATE, {"a": {"k": None}}, {"a": {}})), "updated: a.k changes"),
        (plan_of(resource(UPDATE, {"a": None}, {}, after_unknown={"a": True}, **MARKED)), "a is known only after"),
        (plan_of(resource(UPDATE, {"a": [{"k-1": 1}]}, {"a": [{"k-1": 2}]})), 'a[0]["k-1"] changes'),
        (plan_of(resource(UPDATE, {"a": {SECRET: 1}}, {"a": {SECRET: 2}}, **MARKED)), "updated: a changes"),
        (plan_of(resource(UPDATE, {"a": {SECRET: 1}}, {"a": {}}, before_sensitive={"a": True})), "updated: a changes"),
        (plan_of(resource(REPLACE, {"a": 1}, {"a": 1}, **MARKED)), "aws_instance.web: replaced"),
        (plan_of(resource(REPLACE, beside={"action_reason": "replace_because_tainted"})), "because it is tainted"),
        (
            plan_of(resource(REPLACE, {"a": 1}, {}, after_unknown={"a": True, "id": True}, replace_paths=[["a"]])),
            "replaced: a is known only after apply\n",
        ),
        (
            plan_of(resource(UPDATE, {"a": 1}, {"a": 2}), resource_drift=[resource(UPDATE, {"a": 2}, {"a": 1})]),
            "a changes (it also changed outside Terraform)",
        ),
        (
            plan_of(resource(["delete"], beside={"type": "template_file", "provider_name": "a.io/acme/stencil"})),
            "destroyed",
        ),
        (plan_of(resource(["delete"], beside={"address": "a.b[\x1b[2J\n]"})), "a.b[\\x1b[2J\\n]: destroyed"),
        (output("a", None, after_unknown=True, **PUBLIC), "output.o: value is known only after apply"),
        (output({"k": "3"}, {"k": 3}, **PUBLIC), "output.o: value.k changes"),
        (output({SECRET: 1}, {SECRET: 2}), "output.o: value changes"),
        (plan_of(complete=False), "incomplete"),
        (plan_of(deferred_changes=[{}]), "defers"),
        (plan_of(action_invocations=[{}]), "invokes actions"),
    ],
)
def test_what_is_not_explained(tmp_path, check, plan, expected):
    assert expected in check(write_tree(tmp_path, {"plan.json": json.dumps(plan)}) / "plan.json", 1)


DRIFT = resource(UPDATE, {"a": 2, "b": 1}, {"a": 1, "b": 1})


def reads(name):
    return [{"resource": DRIFT["address"], "attribute": [name]}]


@pytest.mark.parametrize(
    ("plan", "expected"),
    [
        (plan_of(resource(["no-op"])), "changes nothing"),
        (plan_of(resource(["no-op"], beside={"previous_address": "aws_instance.old"})), "moved in state"),
        (plan_of(resource(["no-op"]), resource_drift=[DRIFT], relevant_attributes=reads("a")), "outside Terraform"),
        (plan_of(resource(["no-op"]), resource_drift=[DRIFT], relevant_attributes=reads("b")), "changes nothing"),
        (plan_of(resource(["no-op"]), resource_drift=[DRIFT]), "changes nothing"),
        (plan_of(resource(["open"]) | {"mode": "ephemeral"}), "ephemeral"),
        (output([SECRET], [SECRET]), "the same value"),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_what_changes_no_value(tmp_path, check, plan, expected, encoding):
    text = json.dumps(plan, indent=2).replace("\n", "\r\n")
    assert expected in check(write_tree(tmp_path, {"plan.json": text.encode(encoding)}) / "plan.json", 0)


def test_numbers_are_compared_exactly(tmp_path, check):
    text = json.dumps(plan_of(resource(UPDATE, {"a": 0.1}, {"a": 0.2}, **MARKED))).replace(
        "0.2", "0.1" + "0" * 30 + "1"
    )
    assert "a changes" in check(write_tree(tmp_path, {"plan.json": text}) / "plan.json", 1)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "not valid JSON"),
        (f'{{"format_version": "1.2",\n"variables": "{SECRET}', "not valid JSON at line 2"),
        (b"\xff\x00\xfe", "not valid JSON"),
        ("[]", "not a plan"),
        ('{"format_version": "1.0"}', "this is state"),
        ('{"format_version": "1.0", "provider_schemas": {}}', "not a plan"),
        (json.dumps(plan_of(format_version="2.0")), "newer than"),
        (json.dumps(plan_of(errored=True)), "planning failed"),
        (json.dumps(plan_of({"address": "a.b"})), "its parts"),
        (json.dumps(plan_of(resource_changes=SECRET)), "its parts"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_bad_input_is_named(tmp_path, check, text, expected):
    message = check(write_tree(tmp_path, {"plan.json": text}) / "plan.json", 2)
    assert message.startswith("Error: plan.json: ")
    assert expected in message


def test_a_missing_or_oversized_file_is_named(tmp_path, check, monkeypatch):
    assert "No such file" in check(tmp_path / "plan.json", 2)
    assert "Is a directory" in check(tmp_path, 2)
    monkeypatch.setattr(plan_check_model, "MAX_PLAN_BYTES", 10)
    assert "limit" in check(write_tree(tmp_path, {"plan.json": json.dumps(plan_of())}) / "plan.json", 2)

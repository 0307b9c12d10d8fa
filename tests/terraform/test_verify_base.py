"""`verify --base`: modules are migrated, then edited, and one run judges them all."""

import json
from typing import NamedTuple

import pytest

from codemod.verify.secrecy import masked
from support import codemod, read_tree, write_tree
from support.verify import commit_all, edit, git, template_file, verdicts, verify

SECRET = "hunter2-Zq7"
T, DIR, CLOUDINIT = "data.template_file.t", "template_dir.d", "data.template_cloudinit_config.c"
NODES = {
    "main.tf": template_file("n = count.index", inside="count = 2", reader="data.template_file.t[0].rendered")
    + """
resource "aws_instance" "web" {
  count         = 2
  instance_type = "small"
  user_data     = element(data.template_file.t.*.rendered, count.index)
  tags          = { boot = data.template_file.t[count.index].rendered, team = "web" }

  dynamic "disk" {
    for_each = [0, 1]
    content {
      label = data.template_file.t[disk.value].id
    }
  }
}
""",
    "t.tpl": "node ${n}\n",
}
FOLDER = {
    "main.tf": """
resource "template_dir" "d" {
  source_dir      = "${path.module}/in"
  destination_dir = "out"
  vars            = { name = aws_instance.web.id }
}
""",
    "in/a.txt": "first\nfor ${name}\n",
    "in/sub/b.txt": "b\n",
}
PARTS = {
    "main.tf": """
data "template_cloudinit_config" "c" {
  part {
    content_type = "text/x-shellscript"
    content      = "echo ${aws_instance.db.private_ip}"
  }
}
"""
}


def module(variables, template, before="", **files):
    return {"main.tf": template_file(variables, before=before), "t.tpl": template, **files}


PLAIN = module("a = var.a", "a is ${a}\n", 'variable "a" {}\nvariable "b" {}')
JOINED = module('a = join(",", var.l)', "a is ${a}\n", 'variable "l" {}')
UNZIPPED = {"main.tf": PARTS["main.tf"].replace("  part {", "  gzip = false\n  part {")}


class Case(NamedTuple):
    files: dict
    edit: tuple  # the file, what it says after the migration, and what it is to say instead
    address: str
    expected: tuple  # how the verdict starts, and what else it says


CASES = {
    "dropped-tostring": Case(
        module("debug = var.debug", 'x\n${debug == "true" ? "on" : "off"}\n', 'variable "debug" {}'),
        ("main.tf", "tostring(var.debug)", "var.debug"),
        T,
        ("different", 'line 2 was "on" and is now "off"', "var.debug = true"),
    ),
    "dropped-tostring-in-a-branch": Case(
        module(
            "env = var.env, n = aws_lb.a.port", '%{ if env == "prod" }${jsonencode(n)}%{ endif }.', 'variable "env" {}'
        ),
        ("main.tf", "tostring(aws_lb.a.port)", "aws_lb.a.port"),
        T,
        ("different", 'var.env = "prod"'),
    ),
    "edit-behind-two-switches": Case(
        module(
            "a = var.a, b = var.b", '%{ if a == "x" && b == "y" }both%{ endif }.', 'variable "a" {}\nvariable "b" {}'
        ),
        ("t.tpl", "both", "Both"),
        T,
        ("different", 'var.a = "x"', 'var.b = "y"'),
    ),
    "edit-beside-failing-samples": Case(
        module("a = var.a", '%{ if a == "bad" }${missing}%{ endif }%{ if a == "x" }x%{ endif }.', 'variable "a" {}'),
        ("t.tpl", "}x%", "}y%"),
        T,
        ("different", 'was "x." and is now "y."'),
    ),
    "unfixed-dollars": Case(
        module("price = 5", "cost $$${price}\n"),
        ("t.tpl", '${"$$"}${price}', "$$${price}"),
        T,
        ("different", 'was "cost $$5" and is now "cost $${price}"'),
    ),
    "destroyed-folder": Case(
        FOLDER, ("main.tf", "destroy = false", "destroy = true"), DIR, ("different", "deletes the destination")
    ),
    "lost-final-newline": Case(PLAIN, ("t.tpl", "\n", ""), T, ("different", "lost a line break at its end")),
    "other-variable": Case(PLAIN, ("main.tf", "a = var.a", "a = var.b"), T, ("different", "line 1")),
    "wrong-path": Case(PLAIN, ("main.tf", "t.tpl", "u.tpl"), T, ("different", "only the new code fails", "u.tpl")),
    "stale-reference": Case(
        PLAIN, ("main.tf", "local.t", f"{T}.rendered"), T, ("different", "only the new code fails")
    ),
    "dropped-guard": Case(
        {
            "main.tf": template_file(
                before='variable "on" {}', inside="count = var.on ? 1 : 0", reader=f"{T}[*].rendered"
            ),
            "t.tpl": "text",
        },
        ("main.tf", "var.on ? 1 : 0", "1"),
        T,
        ("different", "a list of 0 became a list of 1", "var.on = false"),
    ),
    "null-vars": Case(
        {"main.tf": template_file(before='variable "m" {}').replace("{  }", "var.m"), "t.tpl": "text"},
        ("main.tf", "merge({}, var.m)", "var.m"),
        T,
        ("different", "only the new code fails", "var.m = null"),
    ),
    "swapped-index": Case(NODES, ("main.tf", "local.t[0]", "local.t[1]"), T, ("different", "output.text.value")),
    "shifted-element": Case(
        NODES,
        ("main.tf", "user_data     = local.t[count.index]", "user_data = element(local.t, count.index + 1)"),
        T,
        ("different", "aws_instance.web.user_data", 'was "node 0" and is now "node 1"'),
    ),
    "fixed-index": Case(
        NODES, ("main.tf", "boot = local.t[count.index]", "boot = local.t[0]"), T, ("different", "web.tags")
    ),
    "index-in-dynamic": Case(NODES, ("main.tf", "[disk.value]", "[1 - disk.value]"), T, ("different", "label")),
    "edit-beside-a-reader": Case(
        NODES, ("main.tf", 'team = "web"', 'team = "db"'), "aws_instance.web", ("edited", "its tags.team changed")
    ),
    "changed-mode": Case(FOLDER, ("main.tf", '"0644"', '"0664"'), DIR, ("different", "mode 0644 and now has 0664")),
    "no-mode": Case(FOLDER, ("main.tf", 'file_permission = "0644"', ""), DIR, ("different", "now has 0777")),
    "lost-subfolder": Case(FOLDER, ("main.tf", '"**"', '"*"'), DIR, ("different", '"out/sub/b.txt" is no longer')),
    "other-destination": Case(FOLDER, ("main.tf", '"out/', '"build/'), DIR, ("different", "no longer written")),
    "edited-file": Case(FOLDER, ("in/a.txt", "for", "to"), DIR, ("different", '"out/a.txt", line 2')),
    "edited-part": Case(PARTS, ("main.tf", "echo", "ping"), CLOUDINIT, ("different", "gzipped text", '"ping ')),
    "unclaimed-block": Case(
        NODES, ("main.tf", '"small"', '"large"'), "aws_instance.web", ("edited", "instance_type changed")
    ),
    "unclaimed-default": Case(PLAIN, ("main.tf", '"b" {}', '"b" { default = 1 }'), "var.b", ("edited", "default")),
    "broken-syntax": Case(NODES, ("main.tf", '"small"', "(small"), None, ("different", "does not parse")),
    "misspelt-local": Case(PLAIN, ("main.tf", "local.t", "local.typo"), T, ("different", "local.typo is not declared")),
    "lost-reader": Case(
        NODES, ("main.tf", "user_data ", "user_text "), T, ("not checked", "user_data, which read it, is gone")
    ),
    "dropped-argument": Case(
        NODES, ("main.tf", "user_data ", "# "), "aws_instance.web", ("edited", "its user_data is gone")
    ),
    "sorted": Case(JOINED, ("main.tf", "var.l)", "sort(var.l))"), T, ("different",)),
    "without-repeats": Case(JOINED, ("main.tf", "var.l)", "distinct(var.l))"), T, ("different",)),
    "compacted": Case(JOINED, ("main.tf", "var.l)", "compact(var.l))"), T, ("different",)),
    "trimmed": Case(PLAIN, ("main.tf", "a = var.a", "a = trimspace(var.a)"), T, ("different", "padded")),
    "with-a-fallback": Case(PLAIN, ("main.tf", "a = var.a", 'a = coalesce(var.a, "z")'), T, ("different",)),
    "edited-plain-part": Case(UNZIPPED, ("main.tf", "echo", "ping"), CLOUDINIT, ("different", '"ping ')),
    "now-gzipped": Case(UNZIPPED, ("main.tf", "false", "true"), CLOUDINIT, ("different", "is now gzipped")),
    # Edits that keep the bytes.
    "comment": Case(NODES, ("main.tf", '"small"', '"small" # for now'), T, ("same",)),
    "renamed-local": Case(PLAIN, ("main.tf", "t = templatefile", "t = local.u\n  u = templatefile"), T, ("same",)),
    "element-for-index": Case(
        NODES, ("main.tf", "local.t[count.index]", "element(local.t, count.index)"), T, ("same",)
    ),
    "renamed-files": Case(FOLDER, ("main.tf", '"local_file" "d"', '"local_file" "e"'), DIR, ("same",)),
    "second-removed-block": Case(
        FOLDER | {"main.tf": FOLDER["main.tf"] + "removed {\n  from = aws_x.old\n}\n"},
        ("main.tf", '"0644"', '"644"'),
        DIR,
        ("same",),
    ),
    "crlf": Case(
        {name: "\ufeff" * name.endswith(".tf") + text.replace("\n", "\r\n") for name, text in NODES.items()},
        ("main.tf", '"small"', '"small" # é'),
        T,
        ("same",),
    ),
    "ignored-template": Case(PLAIN | {".gitignore": "t.tpl\n"}, ("main.tf", "a = var.a", "a = (var.a)"), T, ("same",)),
    # Each of these has the secret on the line that differs.
    "sensitive-default": Case(
        module("a = var.a", "a is ${a}\n", f'variable "a" {{\n  sensitive = true\n  default = "{SECRET}"\n}}'),
        ("t.tpl", "is", "was"),
        T,
        ("different", "a is var-a-Sample"),
    ),
    "secret-only-in-tfvars": Case(
        module("a = var.a", "a is ${a}\n", 'variable "a" {}', **{"prod.tfvars": f'a = "{SECRET}"'}),
        ("t.tpl", "${a}", '${join("_", regexall("[^Z]+", a))}'),
        T,
        ("different", "line 1 differs from column 14", "var.a = (its value in prod.tfvars)"),
    ),
    "secret-in-an-error": Case(
        module("a = var.a", "a is ${a}\n", 'variable "a" {}', **{"prod.tfvars": f'a = "{SECRET}"'}),
        ("t.tpl", "${a}", '${length(regexall("Z", a)) > 0 ? tonumber(a) : a}'),
        T,
        ("different", "only the new code fails"),
    ),
    "secret-in-code": Case(
        module(f'db_password = "{SECRET}"', "a is ${db_password}\n"),
        ("t.tpl", "is", "was"),
        T,
        ("different", "not shown"),
    ),
    "secret-in-a-sensitive-output": Case(
        module(f'a = "{SECRET}"', "a is ${a}\n", f'output "o" {{\n  sensitive = true\n  value = {T}.rendered\n}}'),
        ("t.tpl", "is", "was"),
        T,
        ("different", "not shown"),
    ),
    "secret-that-loses-its-name": Case(
        module("", f"API_TOKEN={SECRET}\n"), ("t.tpl", "API_TOKEN", "API"), T, ("different", "not shown")
    ),
    "secret-in-a-file": Case(
        module('a = file("${path.module}/a.pem")', "a is ${a}\n", **{"a.pem": SECRET}),
        ("t.tpl", "is", "was"),
        T,
        ("different", "not shown"),
    ),
    "secret-in-the-template": Case(
        module("", f"export API_TOKEN={SECRET}\n"), ("t.tpl", "export", "set"), T, ("different", "API_TOKEN=***")
    ),
}
BY_HAND = {
    "inlined": ('output "text" {\n  value = templatefile("${path.module}/t.tpl", { a = var.a })\n}', "same"),
    "inlined-wrongly": (
        'output "text" {\n  value = upper(templatefile("${path.module}/t.tpl", { a = var.a }))\n}',
        "different",
    ),
    "name-reused": (
        'locals {\n  t = base64encode(templatefile("${path.module}/t.tpl", { a = var.a }))\n}\n'
        'output "text" {\n  value = base64decode(local.t)\n}',
        "same",
    ),
}


@pytest.fixture(scope="module")
def judged(tmp_path_factory, terraform):
    top = tmp_path_factory.mktemp("base") / "repository"
    modules = {name: case.files for name, case in CASES.items()} | dict.fromkeys(BY_HAND, PLAIN)
    for name, files in modules.items():
        write_tree(top / name, files)
    for path in top.glob("*/in/**/*.txt"):
        path.chmod(0o644)
    commit_all(top)
    assert codemod(top, "apply").returncode == 0
    for name, case in CASES.items():
        edit(top / name / case.edit[0], *case.edit[1:])
    for name, (code, _) in BY_HAND.items():
        (top / name / "main.tf").write_text(f'variable "a" {{}}\nvariable "b" {{}}\n{code}\n')
    before = read_tree(top), (top / ".git/index").read_bytes()
    done = verify(top, terraform, "--base", "HEAD", "--format", "json")
    assert (read_tree(top), (top / ".git/index").read_bytes()) == before
    return done


@pytest.mark.parametrize("name", CASES)
def test_an_edit_after_the_migration_is_judged(judged, name):
    result, *phrases = CASES[name].expected
    verdict = verdicts(judged)[name, CASES[name].address]
    assert verdict.startswith(result + ":"), verdict
    assert all(phrase in verdict for phrase in phrases), verdict
    if result == "same":
        assert [address for module, address in verdicts(judged) if module == name] == [CASES[name].address]


@pytest.mark.parametrize("name", BY_HAND)
def test_a_migration_by_hand_is_judged_by_what_its_readers_get(judged, name):
    assert verdicts(judged)[name, T].startswith(BY_HAND[name][1] + ":")


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("mysql -uroot -phunter2 db", "mysql -uroot -p*** db"),
        ("curl -u bob:hunter2 host", "curl -u bob:*** host"),
        ("echo root:hunter2 | chpasswd", "echo ***| chpasswd"),
        ("DB_PW=hunter2", "DB_PW=***"),
        ("agent 3f2b8c1e-aaaa-4a7b-9c3d-1e2f3a4b5c6d", "agent ***"),
        ("mkdir -p /srv && echo done | tee log", "mkdir -p /srv && echo done | tee log"),
    ],
)
def test_what_a_command_takes_as_a_secret_is_masked(line, shown):
    assert masked(line) == shown


def test_a_difference_exits_1_and_shows_no_secret(judged):
    assert judged.returncode == json.loads(judged.stdout)["exit_code"] == 1
    assert "hunter2" not in judged.stdout + judged.stderr


def test_an_earlier_commit_and_a_path_can_be_named(tmp_path, terraform):
    top = write_tree(tmp_path / "top", {f"{name}/{file}": text for name in "ab" for file, text in PLAIN.items()})
    commit_all(top)
    assert "no block has been migrated since HEAD" in verify(top, terraform, "--base", "HEAD").stdout
    codemod(top, "apply")
    edit(top / "b/t.tpl", "is", "was")
    git(top, "commit", "--all", "--message", "New code")
    done = verify(top, terraform, "--base", "HEAD~1", "a")
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "1 same, 0 different, 0 not checked.")


@pytest.mark.parametrize(
    ("is_git", "message"), [(True, "git knows no such commit"), (False, "not in a git repository")]
)
def test_a_base_that_cannot_be_had_exits_2(tmp_path, terraform, is_git, message):
    top = write_tree(tmp_path / "top", PLAIN)
    if is_git:
        commit_all(top)
    done = verify(top, terraform, "--base=--no-such")
    assert done.returncode == 2
    assert message in done.stderr


def test_a_moved_block_goes_with_its_data_source(tmp_path, terraform):
    moved = "moved {\n  from = data.template_file.old\n  to   = data.template_file.t\n}\n"
    folder = write_tree(tmp_path / "code", {"main.tf": template_file('a = "x"', before=moved), "t.tpl": "a ${a}\n"})
    commit_all(folder)
    assert codemod(folder, "apply").returncode == 0
    assert "moved" not in (folder / "main.tf").read_text()
    assert verify(folder, terraform, "--base=HEAD").returncode == 0

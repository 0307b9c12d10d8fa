"""Harmless code migrates, and its harmful neighbour still stays."""

import pytest

from support.fuzz.examples import from_file, outcome
from support.planning import BLOCK, MODULE, Planned, folder_block


def after_command(root, command, folder=""):
    probe = f'resource "null_resource" "p" {{\n  provisioner "local-exec" {{\n    command = "{command}"\n  }}\n}}\n'
    waiting = BLOCK.replace("  vars ", "  depends_on = [null_resource.p]\n  vars ")
    files = {
        "main.tf": probe + waiting.replace("boot.tpl", folder + "boot.tpl"),
        folder + "boot.tpl": MODULE["boot.tpl"],
    }
    return Planned(root, MODULE | files).statuses["data.template_file.boot"]


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("uname -a", "migrated"),
        ("grep -c a boot.tpl > count.txt 2>&1", "migrated"),
        ("scp -i ${var.key} boot.tpl root@${var.host}:/etc/", "migrated"),
        ("scp root@${var.host}:/etc/admin.conf admin.conf", "migrated"),
        ("curl -fsS https://${var.host}/ready", "migrated"),
        ("scp root@${var.host}:/etc/boot.tpl ${path.module}", "manual"),
        ("uname >boot.tpl", "manual"),
        ("uname | tee boot.tpl", "manual"),
        ("echo boot.tpl | xargs rm", "manual"),
        ("curl -sO https://example.com/boot.tpl", "manual"),
        ("scp -r root@host:/etc/. .", "unsafe"),
        ("scp root@host:a ${var.place}", "unsafe"),
        ("curl -so ${var.name} https://example.com", "unsafe"),
        ("sleep 1 & ./prepare.sh", "unsafe"),
        ("cat <(./prepare.sh)", "unsafe"),
        ("uname > ${var.name}", "unsafe"),
        ("git --version && tar --version; jq -V", "migrated"),
        ("kubectl version --client || exit 1", "migrated"),
        ("command -v aws >/dev/null 2>&1 || { echo 'no aws; stop' >&2; exit 1; }", "migrated"),
        ("echo $(date) > ${var.name}.log", "migrated"),
        ("echo ${var.key} > ${var.folder}/id_rsa && chmod 600 ${var.folder}/id_rsa", "migrated"),
        ("sed -i 's/a/b/g' lambda/index.js", "migrated"),
        ("sed -n 4p boot.tpl | base64 > line.txt", "migrated"),
        ("curl -fsSLo ca.pem https://example.com/boot.tpl", "migrated"),
        ("wget -qO- https://example.com", "migrated"),
        ("openssl genrsa -out key.pem 2048", "migrated"),
        ("ssh-keygen -N '' -f id_rsa", "migrated"),
        ("cd lambda && zip -r ../lambda.zip .", "migrated"),
        ("tar czf site.tgz boot.tpl", "migrated"),
        ("cp boot.tpl.example notes.txt ${path.module}", "migrated"),
        ("aws eks update-kubeconfig --name ${var.name}", "migrated"),
        ("until kubectl get nodes; do sleep 5; done", "migrated"),
        ("kubectl version --client -o json; docker info", "migrated"),
        ("for tool in git tar; do $tool --version; done", "migrated"),
        ("/usr/bin/git --version | awk '{print $3}'", "migrated"),
        ("bash -c 'git rev-parse HEAD > revision'", "migrated"),
        ("case $(uname) in Linux) echo a;; *) exit 1;; esac", "migrated"),
        ("log=build.log; date > $log", "migrated"),
        ("rsync -a src/ out/ && dd if=boot.tpl of=copy", "migrated"),
        ("out=boot.tpl; date > $out", "manual"),
        ("for name in a boot.tpl; do date > $name; done", "manual"),
        ("sh -c 'date > boot.tpl'", "manual"),
        ("dd if=new of=boot.tpl", "manual"),
        ("log=build.log; read log; date > $log", "unsafe"),
        ("for tool in true ./prepare.sh; do $tool --version; done", "unsafe"),
        ("case $(uname) in Linux) ./prepare.sh;; esac", "unsafe"),
        ("awk '{print > $1}' list", "unsafe"),
        ("git checkout main", "unsafe"),
        ("sed -i 's/a/b/g' boot.tpl", "manual"),
        ("cp examples/boot.tpl .", "manual"),
        ("echo $(uname > boot.tpl)", "manual"),
        ("openssl rand -out boot.tpl 8", "manual"),
        ("sed -i 's/a/b/g' *.tpl", "unsafe"),
        ("echo a > ${var.name}.tpl", "unsafe"),
        ("echo $(./prepare.sh)", "unsafe"),
        ("./prepare.sh --version", "unsafe"),
        ("make version", "unsafe"),
        ("wget https://example.com/latest", "unsafe"),
        ("wget -o wget.log https://example.com/latest", "unsafe"),
        ("tar xzf site.tgz", "unsafe"),
        ("cp -r ../defaults/ .", "unsafe"),
    ],
)
def test_a_provisioner_counts_by_what_it_can_write(tmp_path, command, status):
    assert after_command(tmp_path, command) == status


@pytest.mark.parametrize(
    "source",
    [
        '"${replace(path.module, path.cwd, ".")}/conf"',
        '"${replace(path.module, "${path.cwd}/", "")}/conf"',
        'replace("${path.module}/conf", path.cwd, ".")',
    ],
)
def test_a_path_that_was_made_relative_is_followed(tmp_path, source):
    block = folder_block(source, '"${replace(path.module, path.cwd, ".")}/out"')
    planned = Planned(tmp_path, {"main.tf": block, "conf/a": "a"})
    assert planned.left == []
    assert 'fileset("${path.module}/conf", "**")' in planned.new["main.tf"]
    assert "path.cwd" not in planned.new["main.tf"]


@pytest.mark.parametrize(
    ("call", "is_left"),
    [
        ("substr(x, 0, min(length(x), 32))", False),
        ("substr(x, 0, length(x) > 32 ? 32 : length(x))", False),
        ("substr(x, 0, min(length(y), 32))", True),
        ("substr(x, 0, min(length(x), 0))", True),
        ("substr(x, 0, length(x) - 1)", True),
        ("jsonencode([x, y])} ${jsondecode(y)", False),
        ("jsonencode(jsondecode(x))", True),
        ("join(y, [for item in jsondecode(x) : jsonencode(item)])", True),
    ],
)
def test_a_function_is_judged_by_what_reaches_it(call, is_left):
    found = outcome(from_file(f"${{{call}}}\n", r'= { x = "[\"a\\bin\"]", y = "1" }'))
    assert found.startswith("T303.changed-function") is is_left


@pytest.mark.parametrize(("text", "left"), [("$${name}", []), ("$${list(name)}", ["T303.old-syntax"])])
def test_the_text_of_a_policy_document_is_read(tmp_path, text, left):
    policy = f'data "aws_iam_policy_document" "p" {{\n  statement {{\n    resources = ["{text}"]\n  }}\n}}\n'
    block = BLOCK.replace('file("${path.module}/boot.tpl")', "data.aws_iam_policy_document.p.json")
    assert Planned(tmp_path, {"main.tf": policy + block}).left == left


@pytest.mark.parametrize("command", ["cp -r /srv/conf ${path.module}", "mv new conf/", "scp -r root@host:/conf out"])
def test_a_command_that_replaces_a_folder_writes_the_files_at_any_depth(tmp_path, command):
    assert after_command(tmp_path, command, folder="conf/web/") == "manual"


def test_an_archive_is_not_taken_for_a_template_with_an_unknown_name(tmp_path):
    main = """
variable "name" { default = "boot.tpl" }
resource "archive_file" "code" { output_path = "${path.module}/code.zip" }
data "template_file" "boot" {
  template = file("${path.module}/${var.name}")
  vars     = { hash = archive_file.code.output_md5 }
}
output "boot" { value = data.template_file.boot.rendered }
"""
    assert Planned(tmp_path, {"main.tf": main, "boot.tpl": "hash=${hash}"}).left == []


def test_a_sum_stays_a_string_where_no_schema_shows_the_arguments_type(tmp_path):
    main = """
data "template_file" "flag" {
  template = file("flag.tpl")
  vars     = { n = 0 }
}
resource "digitalocean_droplet" "web" { backups = data.template_file.flag.rendered }
"""
    assert (
        "flag = tostring(templatefile(" in Planned(tmp_path, {"main.tf": main, "flag.tpl": "${n + 1}"}).new["main.tf"]
    )

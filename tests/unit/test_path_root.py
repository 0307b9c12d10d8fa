import pytest

from support.planning import MODULE, Planned, folder_block, under

CALLER = {"main.tf": 'module "app" {\n  source = "./modules/app"\n}\n'}
BACKEND = {"backend.tf": 'terraform {\n  backend "local" {}\n}\n'}


def writes_to(destination):
    return {"main.tf": folder_block(destination=destination), "conf/a": "a"}


@pytest.mark.parametrize(
    ("destination", "mode", "filename"),
    [
        ('"${path.module}/out"', "auto", '"${path.root}/out/'),
        ('"${abspath(path.module)}/out"', "auto", '"${path.root}/out/'),
        ('"${path.module}/out"', "keep", '"${path.module}/out/'),
        ('join("/", [abspath(path.module), "out"])', "auto", '"${join("/", [path.root, "out"])}/'),
        ('"out"', "auto", '"out/'),
    ],
)
def test_destination_in_a_root_module(destination, mode, filename, tmp_path):
    text = Planned(tmp_path, writes_to(destination) | BACKEND, paths=mode).new["main.tf"]
    assert f"= {filename}" in text
    assert 'fileset("${path.module}/conf"' in text


def test_a_module_that_may_be_a_library_keeps_its_own_folder(tmp_path):
    assert "path.root" not in Planned(tmp_path, writes_to('"${path.module}/out"')).new["main.tf"]


def test_a_climb_must_land_in_every_root(tmp_path):
    files = CALLER | under("modules/app", writes_to('"${path.module}/../../out"'))
    assert '"${path.root}/out/' in Planned(tmp_path, files).new["modules/app/main.tf"]
    second = {"staging/main.tf": 'module "app" {\n  source = "../modules/app"\n}\n'}
    assert '"${path.module}/../../out/' in Planned(tmp_path, second).new["modules/app/main.tf"]


def test_a_child_that_writes_inside_itself_moves_only_on_request(tmp_path):
    reader = {"outputs.tf": 'output "a" {\n  value = ["${path.module}/out/a", "${path.module}/outer"]\n}\n'}
    planned = Planned(tmp_path, CALLER | under("modules/app", writes_to('"${path.module}/out"') | reader))
    assert "T904" in planned.notes
    assert '"${path.module}/out/' in planned.new["modules/app/main.tf"]
    moved = Planned(tmp_path, {}, unsafe_fixes=True).new
    assert '"${path.root}/generated/app/out/' in moved["modules/app/main.tf"]
    assert '["${path.root}/generated/app/out/a", "${path.module}/outer"]' in moved["modules/app/outputs.tf"]


def test_read_paths_move_only_from_one_position(tmp_path):
    files = CALLER | under("modules/app", MODULE)
    assert '"${path.root}/modules/app/boot.tpl"' in Planned(tmp_path, files, paths="root").new["modules/app/main.tf"]
    second = {"staging/main.tf": 'module "app" {\n  source = "../modules/app"\n}\n'}
    assert '"${path.module}/boot.tpl"' in Planned(tmp_path, second, paths="root").new["modules/app/main.tf"]


def test_the_text_of_path_module_stays_what_it_was(tmp_path):
    block = MODULE["main.tf"].replace("boot.tpl", '${replace(path.module, "/", "_")}.tpl')
    files = CALLER | {"modules/app/main.tf": block, "modules/app/modules_app.tpl": "${name}"}
    text = Planned(tmp_path, files, paths="root").new["modules/app/main.tf"]
    assert '"${path.root}/modules/app/${replace(path.module, "/", "_")}.tpl"' in text


@pytest.mark.parametrize(
    ("file", "value"),
    [
        ("outputs.tf", '"${path.module}/modules/app/out/a"'),
        ("outputs.tf", '"tar cf out.tar modules/app/out"'),
        ("modules/app/outputs.tf", 'format("%s/out/a", "${path.root}/modules/app")'),
        ("modules/app/outputs.tf", 'join("/", [path.module, "out", "a"])'),
        ("modules/app/outputs.tf", '"${local.here}/out/a"\n}\nlocals {\n  here = path.module'),
    ],
)
def test_a_destination_stays_while_another_path_leads_there(file, value, tmp_path):
    files = CALLER | under("modules/app", writes_to('"${path.module}/out"'))
    planned = Planned(tmp_path, files | {file: f'output "a" {{\n  value = {value}\n}}\n'}, assume=("T405",))
    assert "T904" in planned.notes
    assert '"${path.module}/out/' in planned.new["modules/app/main.tf"]

"""Types and marks come from the providers' schemas, never from an attribute's name."""

import json
import runpy
import subprocess
import tomllib

import pytest

from codemod.analysis import schema
from support import ENVIRONMENT, ROOT, write_tree
from support.planning import Planned

SCRIPT = runpy.run_path(str(ROOT / "scripts" / "provider_schemas.py"))
INSTANCES = 'resource "aws_instance" "many" {\n  count = 2\n}\n'
READER = 'output "t" {\n  value = data.template_file.t.rendered\n}\n'


def block(value):
    return f'data "template_file" "t" {{\n  template = file("${{path.module}}/t.tpl")\n  vars = {{ v = {value} }}\n}}\n'


def provider(**attributes):
    return {"resource_schemas": {"a_b": {"block": {"attributes": attributes}}}}


@pytest.mark.parametrize(
    ("value", "is_string"),
    [
        ("aws_instance.web.associate_public_ip_address", False),
        ("aws_instance.web.instance_type", True),
        ("aws_instance.web.root_block_device[0].volume_size", False),
        ("aws_instance.web.root_block_device[0].volume_type", True),
        ('aws_instance.web.tags["Name"]', True),
        ("aws_instance.many[0].id", True),
        ("element(aws_instance.many[*].id, 0)", True),
        ("element(aws_instance.many[*].monitoring, 0)", False),
        ("data.aws_region.here.name", True),
        ("aws_elasticache_replication_group.cache.auto_minor_version_upgrade", False),  # a bool in older releases
        ("aws_instance.web.future_name", False),
        ("acme_server.web.name", False),
        ("acme_server.web.id", False),
    ],
)
def test_a_var_is_converted_unless_a_schema_says_it_is_a_string(value, is_string, tmp_path):
    planned = Planned(
        tmp_path, {"main.tf": INSTANCES + block(value) + READER, "t.tpl": '${v == "true" ? "yes" : "no"}.'}
    )
    assert (f"tostring({value})" not in planned.new["main.tf"]) == is_string


@pytest.mark.parametrize(
    ("value", "is_read_again"),
    [
        ("aws_instance.web.private_ip", False),
        ("aws_db_instance.db.port", False),
        ("aws_cloudwatch_metric_alarm.load.id", True),
        ("aws_cloudformation_stack.app.outputs.vpc_id", True),
        ("aws_instance.web.tags.id", True),
        ("acme_server.web.id", True),
    ],
)
def test_text_that_may_hold_template_syntax_is_read_again(value, is_read_again, tmp_path):
    code = f'data "template_file" "t" {{\n  template = "at ${{{value}}} $${{v}}"\n  vars = {{ v = "x" }}\n}}\n'
    files = {"main.tf": code + READER}
    assert ("templatestring" in Planned(tmp_path / "default", files).new["main.tf"]) == is_read_again
    accepted = Planned(tmp_path / "accepted", files, unsafe_fixes=True)
    assert "templatestring" not in accepted.new["main.tf"]
    assert ("T305.interpolated-text" in accepted.notes) == is_read_again


def test_releases_keep_the_types_they_agree_on_and_every_mark():
    old = provider(gone={"type": "bool"}, port={"type": "number"}, key={"type": "string"})
    new = provider(port={"type": "string"}, key={"type": "string", "sensitive": True}, ids={"type": ["set", "string"]})
    assert SCRIPT["table"]([old, new]) == '\na_b {"gone":"b","ids":["set","s"],"key":"!s","port":"?"}'


def test_the_tables_agree_with_real_providers(terraform, tmp_path):
    names = ["archive", "local", "random", "tls"]
    write_tree(tmp_path, {"main.tf": "".join(f'provider "{name}" {{}}\n' for name in names)})
    terraform.init(tmp_path)
    real = json.loads(
        subprocess.check_output([terraform.binary, "providers", "schema", "-json"], cwd=tmp_path, env=ENVIRONMENT)
    )["provider_schemas"]
    for name in names:
        lines = SCRIPT["table"]([real[f"registry.terraform.io/hashicorp/{name}"]]).split("\n")[1:]
        for kind, shape in (line.split(" ") for line in lines):
            if known := schema.block_schema((*kind.split("."), "any")):  # a newer release may have more
                shared = known.shape.keys() & json.loads(shape).keys()
                assert shared and {key: known.shape[key] for key in shared}.items() <= json.loads(shape).items()
        assert schema.block_schema((*lines[0].split(" ")[0].split("."), "any"))


def test_each_listed_provider_has_a_table_that_is_packaged():
    packaged = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["package-data"]
    tables = [path for glob in packaged["*"] for path in (ROOT / "codemod/analysis/schemas").glob(glob)]
    assert sorted(path.stem for path in tables) == sorted(SCRIPT["RELEASES"])


def test_only_the_table_of_a_provider_that_is_asked_about_is_read(tmp_path, monkeypatch):
    read, real = [], schema._table
    monkeypatch.setattr(schema, "_table", lambda provider: read.append(provider) or real(provider))
    schema._look_up.cache_clear()
    others = 'resource "aws_instance" "web" {\n  user_data = data.template_file.t.rendered\n}\n'
    others += 'resource "google_compute_address" "a" {\n  name = azurerm_subnet.s.name\n}\n'
    Planned(tmp_path / "literal", {"main.tf": block('"a"') + others, "t.tpl": "${v == 1}."})
    assert read == []
    # A mark on the var would update the resource that keeps the text.
    Planned(tmp_path / "marked", {"main.tf": block("google_compute_address.a.address") + others, "t.tpl": "${v}."})
    assert read == ["google"]

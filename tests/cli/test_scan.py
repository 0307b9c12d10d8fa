"""`codemod status --scan` on a directory, and on emulators of the three clouds on 127.0.0.1."""

import json
import os
import sys
import urllib.request

import fsspec
import pytest

from support import codemod, write_tree
from support.servers import free_port, listening
from support.servers.cloud import BUCKET, mock_cloud
from support.toolchain import install

SECRET = "hunter2"


def state(provider="registry.terraform.io/hashicorp/template", kind="template_file"):
    instances = [{"attributes": {"rendered": SECRET}}]
    resource = {"mode": "data", "type": kind, "name": "boot", "provider": f'provider["{provider}"]'}
    return json.dumps({"version": 4, "serial": 1, "lineage": "a", "resources": [resource | {"instances": instances}]})


DIRTY, CLEAN = state(), state("registry.terraform.io/hashicorp/http", "http")
STORE = {"web/terraform.tfstate": DIRTY, "env:/prod/network": DIRTY, "db.tfstate": CLEAN, "db.tfstate.tflock": "{}"}


def scan(folder, url, *, status, env=None):
    done = codemod(folder, "status", "--scan", str(url), "--format", "json", env=env, cold=env is not None)
    assert done.returncode == status, done.stdout + done.stderr
    assert SECRET not in done.stdout + done.stderr
    return json.loads(done.stdout)


def assert_reads_the_store(folder, url, env=None):
    report = scan(folder, url, status=1, env=env)
    assert report["states"] == [
        {"key": "env:/prod/network", "addresses": ["data.template_file.boot"]},
        {"key": "web/terraform.tfstate", "addresses": ["data.template_file.boot"]},
    ]
    assert report["counts"] == {"needs_provider": 2, "clean": 1, "unread": 0, "other_objects": 0}


def test_a_directory(tmp_path):
    assert_reads_the_store(tmp_path, write_tree(tmp_path / "the [states]", STORE))
    for form in ("text", "markdown"):
        output = codemod(tmp_path, "status", "--scan", "the [states]", "--format", form).stdout
        assert "web/terraform.tfstate" in output and "2 of 3 states" in output and SECRET not in output


@pytest.mark.parametrize(
    ("text", "needs_provider"),
    [
        ("\ufeff" + DIRTY.replace(", ", ",\r\n"), True),
        (DIRTY.replace('provider[\\"registry.terraform.io/hashicorp/template\\"]', "provider.template"), True),
        (state("registry.opentofu.org/hashicorp/template"), True),
        (state("registry.terraform.io/cloudposse/template"), False),
        (
            """{"version": 3, "serial": 1, "modules": [{"path": ["root"], "resources": {
              "data.template_file.boot": {"type": "template_file", "provider": "provider.template", "primary": {}}
            }}]}""",
            True,
        ),
    ],
)
def test_each_form_of_state(tmp_path, text, needs_provider):
    write_tree(tmp_path, {"a.tfstate": text})
    assert bool(scan(tmp_path, ".", status=int(needs_provider))["states"]) == needs_provider


def test_it_names_what_it_could_not_read(tmp_path):
    encrypted = json.dumps({"serial": 1, "lineage": "a", "meta": {}, "encrypted_data": "AAAA"})
    files = {
        "cut": DIRTY[:-20],
        "empty.tfstate": "",
        "encrypted": encrypted,
        "clean": CLEAN,
        "a.zip": b"PK" * 3_000_000,
    }
    write_tree(tmp_path, files)
    (tmp_path / "link.tfstate").symlink_to("nowhere")
    report = scan(tmp_path, ".", status=2)
    assert [one["key"] for one in report["unread"]] == ["cut", "empty.tfstate", "encrypted", "link.tfstate"]
    assert report["counts"] == {"needs_provider": 0, "clean": 1, "unread": 4, "other_objects": 1}


def test_backups_do_not_count_and_no_state_is_not_clean(tmp_path):
    write_tree(tmp_path, {"terraform.tfstate.backup": DIRTY, ".terraform/terraform.tfstate": "{}"})
    assert scan(tmp_path, ".", status=1)["counts"]["clean"] == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["ftp://a/b"], "--scan takes s3://"), (["missing"], "missing: it does not exist"), ([".", "."], "takes no PATH")],
)
def test_a_wrong_address(tmp_path, arguments, message):
    done = codemod(tmp_path, "status", "--scan", *arguments)
    assert done.returncode == 2 and message in done.stderr


def put(url, text, method):
    request = urllib.request.Request(url, text.encode(), {"Content-Type": "text/plain"}, method=method)
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).close()


def test_s3(toolchain, tmp_path):
    with mock_cloud(install("cloud"), tmp_path) as cloud:
        for key, text in STORE.items():
            put(f"{cloud.url}/{BUCKET}/team/{key}", text, "PUT")
        before = cloud.writes()
        assert_reads_the_store(tmp_path, f"s3://{BUCKET}/team", cloud.env)
        assert cloud.writes() == before
        done = codemod(tmp_path, "status", "--scan", "s3://missing", env=cloud.env, cold=True)
        assert done.returncode == 2 and "s3://missing" in done.stderr


def test_azure(toolchain, tmp_path):
    folder, port, key = install("azurite") / "azurite/bin", free_port(), "a2V5"
    options = ["--blobHost", "127.0.0.1", "--blobPort", str(port), "--inMemoryPersistence", "--skipApiVersionCheck"]
    command = [folder / "node", folder / "azurite-blob", "--disableTelemetry", "--silent", *options]
    connection = f"AccountName=team;AccountKey={key};BlobEndpoint=http://127.0.0.1:{port}/team"
    with listening(command, port, env=os.environ | {"AZURITE_ACCOUNTS": f"team:{key}"}, cwd=tmp_path):
        files = fsspec.filesystem("az", connection_string=connection)
        files.mkdir("states")
        files.pipe({f"states/{key}": text.encode() for key, text in STORE.items()})
        assert_reads_the_store(tmp_path, "az://states", {"AZURE_STORAGE_CONNECTION_STRING": connection})


@pytest.mark.terraform  # as slow as those
def test_gcs(tmp_path):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    options = ["--host", "127.0.0.1", "--port", str(port), "--in-memory", "--default-bucket", "states"]
    # With no login to look for, the library asks no other host.
    env = {"STORAGE_EMULATOR_HOST": url, "FSSPEC_GCS_TOKEN": "anon", "GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT": "false"}
    with listening([sys.executable, "-m", "gcp_storage_emulator", "start", *options], port, cwd=tmp_path):
        for key, text in STORE.items():
            put(f"{url}/upload/storage/v1/b/states/o?uploadType=media&name={key}", text, "POST")
        assert_reads_the_store(tmp_path, "gs://states", env)

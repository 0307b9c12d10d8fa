"""`bulk --verify` samples what listed callers pass to a library, and tells nothing of it."""

import pytest

from support.bulk import Site
from support.verify import mirror_settings

LIBRARY = {
    "main.tf": 'variable "name" {}\n\nmodule "boot" {\n  source = "./boot"\n  name   = "host-${var.name}"\n}\n',
    "boot/main.tf": """variable "name" {
  type = string
}

data "template_file" "boot" {
  template = "echo ${var.name}"
  vars     = { port = 80 }
}

output "boot" {
  value = data.template_file.boot.rendered
}
""",
}
CALL = 'module "base" {\n  source = "git::LIBRARY?ref=v1.0.0"\n  name   = %s\n}\n'
UNIT = 'terraform {\n  source = "git::LIBRARY?ref=v1.0.0"\n}\ninputs = {\n  name = %s\n}\n'


def verdict(tmp_path, toolchain, files):
    site = Site(tmp_path)
    site.release(library := site.remote("library", LIBRARY), "v1.0.0")
    site.list(library, site.remote("live", {n: text.replace("LIBRARY", library.as_uri()) for n, text in files.items()}))
    env = mirror_settings(site.root, toolchain / "with-template")
    site.bulk("--dry-run", "--assume=T906", "--verify", "--engine", toolchain / "bin/terraform", env=env, expect=1)
    assert "DECOY" not in "".join(p.read_text() for p in [*site.work.glob("report.*"), *site.work.glob("results/*")])
    [found] = site.rows[0]["summary"]["verdicts"]
    return found["result"], found["detail"]


@pytest.mark.parametrize(
    "files",
    [
        {"main.tf": 'variable "n" {}\nlocals {\n  n = upper(var.n)\n}\n' + CALL % "local.n", "a.tfvars": 'n = "decoy"'},
        {"main.tf": CALL % 'file("${path.module}/name")', "name": "DECOY"},
        {"unit/terragrunt.hcl": UNIT % '"DECOY"'},
    ],
    ids=["tfvars", "file", "unit"],
)
def test_a_callers_value_is_a_real_sample(tmp_path, toolchain, files):
    result, detail = verdict(tmp_path, toolchain, files)
    assert result == "same" and "real and invented values" in detail


def test_a_value_that_no_code_shows_is_invented(tmp_path, toolchain):
    result, detail = verdict(tmp_path, toolchain, {"unit/terragrunt.hcl": UNIT % 'run_cmd("echo", "DECOY")'})
    assert result == "same" and detail.endswith(", invented values")


def test_a_difference_on_a_callers_value_is_told_without_it(tmp_path, toolchain):
    # DECOY %${port}, where the provider left %${ as text. Encoded, so that the engine finds it and not the analysis.
    files = {"main.tf": CALL % 'base64decode("REVDT1kgJSR7cG9ydH0=")'}
    found = verdict(tmp_path, toolchain, files)
    assert found == ("different", "it differs with the values that a listed caller passes")

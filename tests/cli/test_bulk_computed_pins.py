"""--raise-pins moves a Terragrunt pin that comes from a local, where nothing else reads that local."""

from support.bulk import CLEAN, SIMPLE, Site

INCLUDE = 'include "root" {\n  path = find_in_parent_folders("root.hcl")\n%s}\n'


def raised(tmp_path, files):
    """The files that change, and the units that still wait."""
    site = Site(tmp_path)
    library = site.remote("library", SIMPLE)
    site.release(library, "v1.0.0")
    site.release(library, "v1.1.0", CLEAN)
    files = {name: text.replace("LIBRARY", library.as_uri()) for name, text in files.items()}
    site.list(site.remote("live", files), library)
    site.bulk("--raise-pins", "--exit-zero")
    now = {name: (site.clone() / name).read_bytes().decode() for name in files}
    changed = {name: text.replace(library.as_uri(), "LIBRARY") for name, text in now.items() if text != files[name]}
    return changed, [wait["module"] for wait in site.rows[0]["waiting_for"]]


def unit(value='"v1.0.0"', pin="${local.v}", more=""):
    return f'locals {{\n  v = {value}\n}}\n\nterraform {{\n  source = "git::LIBRARY?ref={pin}"\n}}\n{more}'


def test_a_literal_that_only_the_pin_reads_is_raised(tmp_path):
    exact = {
        "plain/terragrunt.hcl": unit('"v1.0.0" # v1.0.0 is tested'),
        "prefix/terragrunt.hcl": unit('"1.0.0"', "v${local.v}&depth=1"),
        "crlf/terragrunt.hcl": unit().replace("\n", "\r\n"),
        "other/terragrunt.hcl": unit(more='inputs = read_terragrunt_config("../env.hcl").locals\n'),
        "shared/root.hcl": unit(),
    }
    others = {
        "env.hcl": 'locals {\n  v = "v1.0.0"\n}\n',
        "shared/a/terragrunt.hcl": INCLUDE % "",
        "shared/b/terragrunt.hcl": INCLUDE % "",
        "input/terragrunt.hcl": unit(more='inputs = {\n  tag = "at ${local.v}"\n}\n'),
        "whole/terragrunt.hcl": unit(more="inputs = local\n"),
        "call/terragrunt.hcl": unit('lower("v1.0.0")'),
    }
    changed, waiting = raised(tmp_path, exact | others)
    assert changed == {name: text.replace("1.0.0", "1.1.0") for name, text in exact.items()}
    assert waiting == ["call", "input", "whole"]


def test_a_local_that_another_file_may_read_stays(tmp_path):
    files = {
        "exposed/root.hcl": unit(),
        "exposed/a/terragrunt.hcl": INCLUDE % "  expose = true\n" + "inputs = { tag = include.root.locals.v }\n",
        "read/terragrunt.hcl": unit(),
        "reader/terragrunt.hcl": 'inputs = read_terragrunt_config("../read/terragrunt.hcl").locals\n',
    }
    assert raised(tmp_path, files) == ({}, ["exposed/a", "read"])

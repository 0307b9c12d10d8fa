#!/usr/bin/env python3
"""Writes codemod/analysis/schemas/ from `terraform providers schema -json`. Needs micromamba and about 8 GB of disk.

    scripts/provider_schemas.py [PROVIDER...]

codemod/analysis/schema.py describes the format.
"""

import gzip
import json
import os
import subprocess
import sys
import tempfile
from functools import reduce
from pathlib import Path

# Releases on conda-forge. Types change between major versions, so the table holds only what they all agree on.
RELEASES = {
    "archive": ["2.8.0"],
    "aws": ["2.70.0", "3.74.1", "4.67.0", "5.100.0", "6.46.0"],
    "azuread": ["3.8.0"],
    "azurerm": ["2.99.0", "3.62.1", "4.74.0"],
    "cloudinit": ["2.4.0"],
    "external": ["2.4.0"],
    "github": ["5.45.0"],
    "google": ["3.90.0", "4.84.0", "5.42.0", "6.49.2", "7.33.0"],
    "helm": ["2.17.0", "3.1.2"],
    "http": ["3.6.0"],
    "kubernetes": ["1.13.3", "2.38.0", "3.1.0"],
    "local": ["2.9.0"],
    "null": ["3.3.0"],
    "oci": ["8.3.0"],
    "random": ["3.9.0"],
    "template": ["2.2.0"],
    "terraform": ["1.15.5"],  # the built-in provider
    "time": ["0.14.0"],
    "tls": ["4.3.0"],
    "vault": ["5.9.0"],
}
TABLES = Path(__file__).resolve().parent.parent / "codemod" / "analysis" / "schemas"
DEEPEST = 3  # levels of objects. Below that, only the way to a sensitive attribute is kept.
PRIMITIVES = {"string": "s", "number": "n", "bool": "b"}
SECTIONS = {"resource_schemas": "", "data_source_schemas": "data."}


def from_type(declared):
    if isinstance(declared, str):
        return PRIMITIVES.get(declared, "?")
    kind, inner = declared[:2]
    if kind == "object":
        return {name: from_type(member) for name, member in inner.items()}
    return "?" if kind == "tuple" else [kind, from_type(inner)]


def nested(mode, shape):
    return shape if mode in ("single", "group") else [mode, shape]


def from_attribute(attribute):
    if inner := attribute.get("nested_type"):
        shape = nested(inner["nesting_mode"], from_block(inner))
    else:
        shape = from_type(attribute["type"])
    if not attribute.get("sensitive"):
        return shape
    return "!" + (shape if isinstance(shape, str) else "?")


def from_block(block):
    shape = {name: from_attribute(attribute) for name, attribute in block.get("attributes", {}).items()}
    for name, inner in block.get("block_types", {}).items():
        shape[name] = nested(inner["nesting_mode"], from_block(inner["block"]))
    return shape


def has_sensitive(shape):
    return '"!' in json.dumps(shape)


def merged(one, other):
    """The types that two releases agree on, and what either marks."""
    if one == other:
        return one
    if isinstance(one, dict) and isinstance(other, dict):
        return {name: merged(one.get(name, shape), shape) for name, shape in (one | other).items()}
    if isinstance(one, list) and isinstance(other, list):
        return ["set" if "set" in (one[0], other[0]) else one[0], merged(one[1], other[1])]
    agree = isinstance(one, str) and isinstance(other, str) and one[-1] == other[-1]
    return ("!" if has_sensitive([one, other]) else "") + (one[-1] if agree else "?")


def pruned(shape, depth=0):
    if isinstance(shape, list):
        return [shape[0], pruned(shape[1], depth)]
    if isinstance(shape, str):
        return shape
    if depth >= DEEPEST and not has_sensitive(shape):
        return "?"
    return {name: pruned(inner, depth + 1) for name, inner in shape.items()}


def shapes(provider_schema):
    return {
        prefix + name: from_block(schema["block"])
        for section, prefix in SECTIONS.items()
        for name, schema in provider_schema.get(section, {}).items()
    }


def table(provider_schemas):
    """The text of one provider's table, from the schema of each of its releases."""
    types = reduce(merged, map(shapes, provider_schemas))
    return "".join(
        f"\n{name} {json.dumps(pruned(shape), separators=(',', ':'), sort_keys=True)}"
        for name, shape in sorted(types.items())
    )


def install(package, version, folder):
    command = ["micromamba", "create", "-q", "-y", "-p", folder, "-c", "conda-forge", "--no-deps"]
    subprocess.run([*command, f"{package}={version}"], check=True, stdout=sys.stderr)
    return next(path for path in folder.rglob(f"{package}*") if path.is_file() and os.access(path, os.X_OK))


def read_schema(terraform, provider, version):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)

        def run(*arguments):
            environment = os.environ | {"CHECKPOINT_DISABLE": "1", "TF_CLI_CONFIG_FILE": os.devnull}
            command = [terraform, *arguments]
            return subprocess.run(command, cwd=folder, env=environment, check=True, stdout=subprocess.PIPE).stdout

        if provider == "terraform":
            (folder / "main.tf").write_text('resource "terraform_data" "any" {}\n')
        else:
            program = install(f"terraform-provider-{provider}", version, folder / "package")
            platform = json.loads(run("version", "-json"))["platform"]
            mirror = folder / "plugins" / "registry.terraform.io" / "hashicorp" / provider / version / platform
            mirror.mkdir(parents=True)
            program.rename(mirror / program.name)
            (folder / "main.tf").write_text(f'provider "{provider}" {{}}\n')
            run("init", "-plugin-dir=plugins")
        [schema] = json.loads(run("providers", "schema", "-json"))["provider_schemas"].values()
        return schema


def main(providers):
    if unlisted := sorted(set(providers) - RELEASES.keys()):
        sys.exit(f"add {unlisted[0]} to RELEASES in {__file__} first")
    TABLES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        terraform = install("terraform", RELEASES["terraform"][0], Path(scratch, "terraform"))
        for provider in providers or RELEASES:
            text = table(read_schema(terraform, provider, version) for version in RELEASES[provider])
            (TABLES / f"{provider}.gz").write_bytes(gzip.compress(text.encode(), mtime=0))
            print(provider, text.count("\n"), "types", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])

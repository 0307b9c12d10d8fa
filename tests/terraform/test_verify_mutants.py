"""Each mutant is a rewriter with one fault. `verify` must find the fault in what it writes for a golden module."""

import re
import shutil
import sys
from contextlib import ExitStack, closing, contextmanager
from functools import wraps
from pkgutil import resolve_name
from unittest import mock

import pytest

from codemod.migration.plan import Plan
from codemod.programs.terraform import Terraform
from codemod.project.options import Options
from codemod.verify.prover import Prover
from support import ROOT, write_tree
from support.verify import mirror_settings

TEMPLATE = "codemod.transforms.shared."
# What no golden has.
OWN_CASES = {
    "reader-in-another-file": {
        "main.tf": 'data "template_file" "t" {\n  template = "text"\n}\n',
        "outputs.tf": 'output "o" {\n  value = data.template_file.t.rendered\n}\n',
    },
    "dependency-in-another-file": {
        "main.tf": 'data "template_file" "t" {\n  template = "text"\n}\n',
        "outputs.tf": 'resource "terraform_data" "r" {\n  depends_on = [data.template_file.t]\n}\n',
    },
    "reader-that-is-off": {
        "main.tf": 'locals {\n  copies = 0\n}\n\ndata "template_file" "t" {\n  count    = local.copies\n'
        '  template = "text"\n}\n\nresource "terraform_data" "r" {\n  count = local.copies\n'
        '  input = try(data.template_file.t[0].rendered, "none")\n}\n'
    },
    "number-from-a-provider": {
        "main.tf": 'resource "aws_db_instance" "db" {}\n\ndata "template_file" "t" {\n  template = file("t.tpl")\n'
        "  vars     = { port = aws_db_instance.db.port }\n}\n",
        "outputs.tf": 'output "o" {\n  value = data.template_file.t.rendered\n}\n',
        "t.tpl": "port: ${jsonencode(port)}\n",
    },
}


@contextmanager
def replaced(name, fault):
    """`fault` is called in place of a function or a method, with the original as its first argument."""
    holder_name, _, attribute = name.rpartition(".")
    holder = resolve_name(holder_name)
    original = vars(holder)[attribute]
    function = getattr(original, "compute", original)  # of a cached property
    faulty = wraps(function)(lambda *arguments, **named: fault(function, *arguments, **named))
    importers = [module for key, module in list(sys.modules.items()) if key.startswith("codemod.")]
    with ExitStack() as stack:
        for place in {holder, *(module for module in importers if vars(module).get(attribute) is original)}:
            stack.enter_context(
                mock.patch.object(place, attribute, faulty if function is original else property(faulty))
            )
        yield


def always(name, result):
    return lambda: replaced(name, lambda *_, **__: result)


def changed(name, fault):
    return lambda: replaced(name, fault)


def miswritten(pattern, replacement):
    """A fault in the last step, which puts the edits together."""

    def fault(plan, *arguments, **named):
        migration = plan(*arguments, **named)
        edit = re.compile(pattern.encode()).sub
        changes = [c._replace(new=c.new and edit(replacement.encode(), c.new)) for c in migration.changes]
        return migration._replace(changes=changes)

    return changed("codemod.migration.plan.Plan.migration", fault)


def without_overrides(_, target):
    return {getattr(item, "name", None) or item.type: item for item in target.block.children}


def missing_a_file(find, *arguments):
    return [ref for ref in find(*arguments) if not ref.source.path.endswith("outputs.tf")]


def other_function(name, other):
    return changed(TEMPLATE + "copier.call", lambda call, own, *rest: call(other if own == name else own, *rest))


MUTANTS = {
    "overrides are ignored": (changed("codemod.engine.target.Target.items", without_overrides), "overrides-and-moved"),
    "types never matter": (always("codemod.analysis.expressions.types.type_matters", False), "typed-vars"),
    "a reader is missed": (
        changed("codemod.analysis.module.Module.references", missing_a_file),
        "reader-in-another-file",
    ),
    "a dependency is missed": (
        changed("codemod.analysis.module.Module.references", missing_a_file),
        "dependency-in-another-file",
    ),
    "every variable is a string": (always("codemod.analysis.expressions.types.type_of", "string"), "typed-vars"),
    "every attribute is a string": (
        always("codemod.analysis.expressions.types.type_of", "string"),
        "number-from-a-provider",
    ),
    "vars are never null": (always(TEMPLATE + "variables._may_be_null", False), "vars-shapes"),
    "no var is converted": (always(TEMPLATE + "text.usage.Usage.needs_string", False), "rule-template-file"),
    "validation is forgotten": (
        miswritten(r'try\((.*), "none"\)', r"\1"),
        "reader-that-is-off",
    ),
    "escapes are copied": (
        changed(TEMPLATE + "text.dialect.read_as_provider", lambda read, *a: read(*a)._replace(text_edits=[])),
        "old-template-dialect",
    ),
    "old functions are kept": (
        changed(TEMPLATE + "text.dialect.read_as_provider", lambda read, *a: read(*a)._replace(function_edits=[])),
        "old-template-dialect",
    ),
    "a cast becomes JSON": (miswritten(r"\btostring\(", "jsonencode("), "vars-shapes"),
    "a template is not rendered": (other_function("templatefile", "format"), "file-basic"),
    "ids have another hash": (miswritten(r"\bsha256\(", "sha1("), "other-attributes"),
    "counting starts at 1": (miswritten(r"\brange\(", "range(1, "), "whole-objects"),
    "the first instance is the second": (miswritten(r"(local\.\w+)\[0\]", r"\1[1]"), "comments-everywhere"),
    "keys and values are swapped": (miswritten(r"for (\w+), (\w+) in", r"for \2, \1 in"), "file-for-each"),
    "a text loses its last line break": (miswritten(r"= (templatefile\(.*\))\n", r"= chomp(\1)\n"), "file-no-vars"),
    "paths start at the root": (
        miswritten(r"templatefile\(\"\$\{path.module\}", 'templatefile("${path.root}'),
        "provider-declarations",
    ),
    "subfolders are not listed": (miswritten(r'"\*\*"', '"*"'), "dir-basic"),
    "modes are left to local_file": (miswritten(r"file_permission += .*", ""), "rule-template-dir"),
    "files go elsewhere": (miswritten(r"(filename += \".*)/\$\{each", r"\1-${each"), "rule-template-dir"),
    "the old folder is destroyed": (miswritten("destroy = false", "destroy = true"), "rule-template-dir"),
    "parts lose their type": (miswritten(r"content_type += .*", ""), "cloudinit"),
    "a name is taken twice": (miswritten(r"\bcommand_rendered\b", "command"), "depends-on"),
    "another block is edited": (miswritten("cp first.txt", "mv first.txt"), "depends-on"),
    "a brace is lost": (miswritten(r"\}\n\Z", ""), "file-basic"),
}


def planned(folder):
    return list(Plan([str(folder)], Options()))


def copy_of(case, folder):
    if case in OWN_CASES:
        return write_tree(folder, OWN_CASES[case])
    return shutil.copytree(ROOT / "golden" / case / "input", folder, symlinks=True)


@pytest.fixture(scope="module")
def results(tmp_path_factory, terraform):
    """What verify says, by mutant, and by case for the rewriter as it is."""
    top, plans = tmp_path_factory.mktemp("mutants"), []
    for case in dict.fromkeys(case for _, case in MUTANTS.values()):
        plans += [(case, migration) for migration in planned(copy_of(case, top / case))]
    for name, (mutant, case) in MUTANTS.items():
        with mutant():
            plans += [(name, migration) for migration in planned(top / case)]
    found = {name: [] for name, _ in plans}
    settings = mirror_settings(top, terraform.toolchain / "with-template")
    with mock.patch.dict("os.environ", settings), closing(Prover(Terraform(terraform.binary))) as prover:
        for (name, _), migration in zip(plans, prover.check(migration for _, migration in plans), strict=True):
            found[name] += [verdict.result for verdict in migration.verdicts]
    return found


@pytest.mark.parametrize("name", MUTANTS)
def test_verify_catches_a_broken_rewriter(results, name):
    assert set(results[MUTANTS[name][1]]) == {"same"}
    assert "different" in results[name]

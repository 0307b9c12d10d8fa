"""Layout, judged by real `terraform fmt`, and the edits that add or remove one item."""

import re

import pytest

from codemod.engine import items
from codemod.engine.edits import Patch
from codemod.hcl.file import HclFile
from codemod.hcl.layout import lay_out
from support import read_tree, write_tree
from support.mutations import EXAMPLES, SEEDS, is_code, migrated, samples

UNTIDY = [
    "a=1\nlonger   =[1,2 ,-3]\n\n\tb={x=1,y=-a.b[0].c}\nc = {}\nd = { }",
    "a=1 # one\nbb=22 // two\nccc={ # three\nd=1\n}\ne=1 /* four */\n/* five */ f=2",
    "a=f(x ,y...)\nb=!x&&y||z>=1\nc=x?-1:y - 2\nd=provider::p::f( 1 )\ne=x[*].id\nf=x.*.id[0]\ng=1e-3*( 2 )",
    "a=[for k,v in [1]:v if k!=0]\nb={for k,v in m:k=>v...}\nc=[\nfor x in y:{\nz=x\n}\n]",
    'a="x${ y }%{ if z ~}w%{~ endif }$${ v }"\nb="x${ {a=1}.a }"\nc="x${f("y${ z }")}"',
    "a=f([{\nb=1\n}],{\nc=2\n})\nd=(\nx\n?1\n:2\n)\ne=f(g(\n1\n),\n2)",
    "a=<<-EOT\n  x=1 ${ y }\n  EOT\nlonger=2\nb=f(<<EOT\nx\nEOT\n,1)",
    'a=<<EOT\n${join("",[for x in y:\nf(x,\n1)\n])}\nEOT\nb=1',
    'a={\n"é"=1\n"e\u0301"=2\n"日本"=3\n"नि"=4\n"\u2764\ufe0f"=5\n"👍🏽"=6\n"👩\u200d💻"=7\n"🇳🇴"=8\nlongest=9\n}',
]


def formatted(terraform, folder, files):
    """What `terraform fmt` makes of each file that it can read."""
    done = terraform.run(write_tree(folder, files), "fmt", "-recursive", check=False)
    unreadable = re.findall(r"on (\S+) line", done.stderr)
    return {name: data for name, data in read_tree(folder).items() if name not in unreadable}


def test_lays_out_as_terraform_does(terraform, tmp_path):
    files = {f"{index}.tf": f"locals   {{\n{body}\n   }}\n" for index, body in enumerate(UNTIDY)}
    files |= {f"crlf-{name}": text.replace("\n", "\r\n") for name, text in files.items()}
    assert {name: lay_out(text).encode() for name, text in files.items()} == formatted(terraform, tmp_path / "f", files)


def test_formatted_modules_stay_formatted_wherever_their_comments_are(terraform, tmp_path):
    def tidied(modules, folder):
        tree = {f"{index}/{name}": data for index, files in enumerate(modules) for name, data in files.items()}
        done = formatted(terraform, tmp_path / folder, tree)
        return [{name: done.get(f"{index}/{name}") for name in files} for index, files in enumerate(modules)]

    modules = [files for _, files in samples(EXAMPLES or 2 * len(SEEDS))]
    # fmt can need a second run to settle, so only what it leaves alone counts as formatted.
    once = [files for files in tidied(modules, "once") if None not in files.values()]
    clean = [files for files, again in zip(once, tidied(once, "twice"), strict=True) if files == again]
    assert len(clean) > len(modules) / 2
    results = [migrated(tmp_path / "work", files)[0] for files in clean]
    for files, again in zip(results, tidied(results, "after"), strict=True):
        for name in filter(is_code, files):
            assert files[name] == again[name]


def edited(text, *, remove="", append=""):
    """The first block without its items called `remove`, and with a line added."""
    file = HclFile(text)
    block = file.blocks[0]
    edits = items.remove([node for node in block.walk() if getattr(node, "name", None) == remove])
    return Patch(edits + (items.append(block, append) if append else []), {}).text(file)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("{ a = 1, x = 2 }", "{ a = 1 }"),
        ("{ x = 2, a = 1 }", "{ a = 1 }"),
        ("{ a = 1, x = 2, x = 3, b = 4 }", "{ a = 1, b = 4 }"),
        ("{ a = 1, x = 2, x = 3 }", "{ a = 1 }"),
        ("{ x = 2 /* why */, a = 1 }", "{ /* why */ a = 1 }"),
        ("{\n    x = 2 /* why */,\n    a = 1\n  }", "{\n    /* why */\n    a = 1\n  }"),
        ("{\n    x = 2, # why\n    a = 1\n  }", "{\n    # why\n    a = 1\n  }"),
        ("{\n    x = [ # why\n    ]\n    a = 1\n  }", "{\n    # why\n    a = 1\n  }"),
        ("{\n    a = 1, x = 2\n    b = 3\n  }", "{\n    a = 1,\n    b = 3\n  }"),
        ("{\n    x = 2\n\n    a = 1\n\n    x = 3\n  }", "{\n    a = 1\n  }"),
        ("{\n    a = 1\n\n    x = 2\n\n    b = 3\n  }", "{\n    a = 1\n\n    b = 3\n  }"),
    ],
)
def test_removing_an_item(before, after):
    assert edited(f"b {{\n  m = {before}\n}}", remove="x") == f"b {{\n  m = {after}\n}}"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("b {}", "b {\n  new = 1\n}"),
        ("b { a = 1 }", "b {\n  a   = 1\n  new = 1\n}"),
        ("b { x = 1 }", "b {\n  new = 1\n}"),
        ("b {\n\ta = 1 # why\n}", "b {\n\ta = 1 # why\n\tnew = 1\n}"),
        ("b {\r\n  x = 1\r\n}\r\n", "b {\r\n  new = 1\r\n}\r\n"),
        ("b {\n  abc = 1\n\n  x = 1\n\n}", "b {\n  abc = 1\n  new = 1\n\n}"),
        ("b { /* one\ntwo */ }", "b { /* one\ntwo */\n  new = 1\n}"),
    ],
)
def test_adding_an_item_where_another_may_go(before, after):
    assert edited(before, remove="x", append="new = 1") == after


def test_a_list_is_not_extended_inside_a_comment():
    file = HclFile("b {\n  l = [ /* one\n  two */\n    a,\n  ]\n}")
    edit = items.extend_list(file.blocks[0].get("l"), ["new"])
    assert Patch([edit], {}).text(file) == "b {\n  l = [ /* one\n  two */\n    new,\n    a,\n  ]\n}"

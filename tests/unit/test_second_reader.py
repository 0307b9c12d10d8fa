"""What python-hcl2 or Terraform takes, the scanner takes too, and finds the same names in it."""

import random
from collections import deque
from pathlib import Path

import hcl2
import pytest

from codemod.hcl.file import HclFile
from codemod.hcl.nodes import Attribute
from codemod.hcl.scan import HclError
from support.planning import MODULE, Planned

NAMES = ["a", "a-b", "_a1", "größe", "名前", "नाम", "ชื่อ", "for_x", "in_x"]
LABELS = ['"a"', "a", r'"a\"b"', r'"a\\"', '"a{b"', '"a#b"', '"नाम"', '""']
VALUES = [
    "1e3", "-1.5", "a.b[0].c", "a.*.b", "a[*].b", "a.0.b", "!a", "f()", "f(a...)", "provider::a::f(1)", '"}"', r'"\""',
    '"$${a}"', '"%%{a}"', '"${"}"}"', '"%{ if a }b%{ else }c%{ endif }"', '"%{~ for k, v in a ~}b%{ endfor }"', "{}",
    "<<E\n}\nE\n", "<<-E-1\n  ${a}\n  E-1\n",
]  # fmt: skip
FORMS = [
    "[@, @,]", "(\n@\n)", "f(@, # )\n@)", "{ k = @\n}", '{ "k" : @, (a) = @ }', "(a ? @ : @)", "(@ == @)",
    "[for k, v in @ : @ if a]", "{ for v in a : v => [@]... }", "[/* ] */ @]", "a[@]",
]  # fmt: skip
# python-hcl2 rejects some of these itself.
RARE = [
    *(f"{name} = {name}.{name}[{{ {name} = 1 }}]" for name in NAMES),
    *(f'{name} {name} {{\n}}\nx = "%{{ for {name} in a }}${{{name}}}%{{ endfor }}"' for name in NAMES),
    *(f"x = <<{name}\n}}\n{name}" for name in NAMES),
    *(f"x {label} {{\n}}" for label in LABELS),
    "x = provider :: a :: f(1)",
    "x = (provider /* a */ ::\na::f(1))",
    'x = "%{ /* a */ for /* b */ v in a }%{ endfor }"',
]


def value(chance, depth):
    if not depth:
        return chance.choice(VALUES)
    first, *others = chance.choice(FORMS).split("@")
    return first + "".join(value(chance, chance.randrange(depth)) + text for text in others)


def generated(seed):
    chance = random.Random(seed)
    lines = "".join(f"  {name} = {value(chance, chance.randrange(3))}\n" for name in chance.sample(NAMES[:3], 2))
    return f"block {chance.choice(LABELS)} {{\n{lines}}}\n".replace("\n", chance.choice(["\n", "\r\n"]))


def our_names(text):
    file = HclFile(text, "main.tf")
    assert not file.damage, text
    for block in file.blocks:
        deque(block.walk(), maxlen=0)
    return sorted(item.name for block in file.blocks for item in block.children if isinstance(item, Attribute))


def their_names(text):
    def direct(body):
        return [child for child in body.children if hasattr(child, "data")]

    blocks = direct(hcl2.parses_to_tree(text).children[0])
    bodies = [body for block in blocks for body in direct(block) if body.data == "body"]
    return sorted(str(item.children[0].children[0]) for b in bodies for item in direct(b) if item.data == "attribute")


def test_both_readers_find_the_same_attributes():
    goldens = sorted((Path(__file__).parents[2] / "golden").glob("*/want/main.tf"))[::4]
    compared = 0
    for text in [*map(generated, range(300)), *(path.read_text("utf-8-sig") for path in goldens)]:
        try:
            expected = their_names(text)
        except Exception:  # it has gaps of its own
            continue
        assert our_names(text) == expected, text
        compared += 1
    assert compared > 200


def test_rare_spellings_that_terraform_takes(terraform, tmp_path):
    texts = [f"block {{\n{line}\n}}\n" for line in RARE]
    for number, text in enumerate(texts):
        (tmp_path / f"{number}.tf").write_text(text)
        our_names(text)
    terraform.run(tmp_path, "fmt", "-write=false")


@pytest.mark.parametrize("text", ["resource \u201ca\u201d b {\n}\n", "locals {\n  a\u2192b = 1\n}\n"])
def test_a_symbol_is_no_name(text):
    with pytest.raises(HclError, match=r"the character U\+2"):
        HclFile(text, "main.tf").attribute_at(12)


def test_a_key_with_dots_is_text_as_in_0_11():
    (block,) = HclFile('variable "ami" {\n  default = {\n    centos_7.2_eu = "a"\n  }\n}\n', "main.tf").blocks
    assert [item.name for item in block.get("default").items] == ["centos_7.2_eu"]


@pytest.mark.parametrize("name", ["नाम", "ชื่อ"])
def test_a_var_in_another_script_is_kept(tmp_path, name):
    planned = Planned(tmp_path, {path: text.replace("name", name) for path, text in MODULE.items()})
    assert f'{{ {name} = "web" }}' in planned.new["main.tf"]

"""Random modules: a template_file block with its template, vars, meta-arguments and a reader."""

import json
import re
from random import Random

from support.fuzz.templates import HOLE, Templates

LITERALS = {
    "text": ['"web"', '""', '" pad "', '"a\\nb"', '"say \\"hi\\""', '"back\\\\slash"', '"5$"', '"9%"', '"{x}"', '"é"'],
    "number": ["0", "1", "2", "3", '"1"', '"2"'],
    "bool": ["true", "false", '"true"', '"false"'],
    "csv": ['"a,b"', '"x"', '"1,2,3"'],
}
COMPUTED_0_11 = {
    "text": ['upper("db")', '"n-${VALUE}"', 'true ? VALUE : "z"', 'format("%s!", VALUE)'],
    "number": ["1 + 1", "VALUE * 1", 'length(split(",", "a,b"))', "true ? 1 : 2"],
    "bool": ["1 == 1", "!true", "true", "1 > 2 || true"],
    "csv": ['join(",", split(" ", "p q"))'],
}
COMPUTED = {
    "text": [*COMPUTED_0_11["text"], "1.50", "path.module", '"$${raw}"', '"%{ if true }y%{ endif }"', '"%%{raw}"',
             '"${VALUE}${VALUE}"', '"a ${~ VALUE ~} b"', '"${VALUE}"', "(VALUE)", "<<V\nline\nV\n",
             'true ? 1 : "z"', '"a\\rb"', '"a\\r\\nb"', '"x\\n  y\\nEND"', '"a\\tb\\u00a0\\u0007"',
             "<<-V\n    one\n      ${VALUE}\n    V\n", "(\n    false\n    ? \"x\"\n    : \"y\"\n  )"],
    "number": [*COMPUTED_0_11["number"], "3 - 2", '"${VALUE}"', "1.0", "-1 + 2", "[1, 2][1]", "{ k = 1 }.k"],
    "bool": [*COMPUTED_0_11["bool"], "can(1)", '"${VALUE}"', 'true ? true : "x"', "coalesce(VALUE, true)"],
    "csv": COMPUTED_0_11["csv"],
}  # fmt: skip
TYPES = {"text": "string", "number": "number", "bool": "bool", "csv": "string"}
ODD_ENTRIES = ['"a.b" = 1', '"9x" = "y"', "spare = null", '"with space" = true', "unused = 1 + 1", '"quoted" = "q"']
HOLES = [
    '"plain"',
    "12",
    "true",
    '""',
    '" "',
    '"{"',
    '"$"',
    '"$${1 + 1}"',
    '"$$${kept}"',
    '"%%{ if true }t%%{ endif }"',
]
READERS = ["B.rendered"] * 4 + ["B.id", '"<${B.rendered}>"', "jsonencode(B.rendered)", "B.template",
                                "[B.rendered, B.vars]", "[for b in [B] : b.rendered]"]  # fmt: skip
COUNT_READERS = ["B[*].rendered", "B.*.rendered", "B.*.id", 'join("|", B.*.rendered)', "length(B)",
                 "[for b in B : b.rendered]", 'element(concat(B[*].rendered, [""]), 0)', 'try(B[1].rendered, "none")',
                 'try(B.0.id, "none")', "B[*].vars"]  # fmt: skip
# Places where a bare name, or one that ends in a letter, means something else than the expression that stood there.
TIGHT_PLACES = ["jsonencode({ IT = 80 })", "IT-1", "2*IT-1", "-IT", "IT>1?IT:0", "jsonencode({ IT-1 = IT })",
                "jsonencode({ (IT) = 1 })", "jsonencode([for n in [1] : IT-n])", "max([IT, 1]...)"]  # fmt: skip
ONE_TEXT_READERS = ['{ join("", B.*.rendered) = 1 }', '{ element(concat(B[*].rendered, [""]), 0) = 1 }',
                    'try(join("", B.*.rendered)-1, "text")', '{ try(B[0].rendered, "") = 1 }',
                    '[for local in [1] : join("", B.*.rendered)]']  # fmt: skip
EACH_READERS = [
    "{ for k, b in B : k => b.rendered }",
    "values(B)[*].rendered",
    'B["x"].rendered',
    'B["x"].id',
    "keys(B)",
]


class Case:
    def __init__(self, name, random, *, is_0_11):
        self.name, self.random, self.is_0_11 = name, random, is_0_11
        self.templates = Templates(random, is_0_11=is_0_11)
        self.files, self.blocks = {}, []
        self.meta = random.choice(["", "", "", "count", "count" if is_0_11 else "for_each"])
        is_over_list = self.meta == "count" and not is_0_11 and self.chance(0.4)
        self.ports = self.variable("[3, 2]", "list(number)") if is_over_list else ""

    def chance(self, probability):
        return self.random.random() < probability

    def wrap(self, expression):
        """As the right side of an `=`."""
        is_literal = re.fullmatch(r'".*"|true|false|\d+|<<(?s:.*)', expression)
        return f'"${{{expression}}}"' if not is_literal and (self.is_0_11 or self.chance(0.1)) else expression

    def local(self, value):
        name = f"{self.name}_{len(self.blocks)}"
        self.blocks.append(f"locals {{\n  {name} = {value}\n}}\n")
        return f"local.{name}"

    def variable(self, default, declared=None):
        name = f"{self.name}_{len(self.blocks)}"
        declaration = f"  type = {declared}\n" if declared and not self.is_0_11 else ""
        self.blocks.append(f'variable "{name}" {{\n{declaration}  default = {default}\n}}\n')
        return f"var.{name}"

    def stored(self, literal, kind):
        declared = self.random.choice([None, "any", "string", TYPES[kind]])
        return self.local(literal) if self.chance(0.5) else self.variable(literal, declared)

    def value(self, kind):
        roll, literal = self.random.random(), self.random.choice(LITERALS[kind])
        if roll < 0.7 and self.meta == "count" and self.ports and kind == "text":
            element = self.random.choice([f"{self.ports}[count.index]", f"element({self.ports}, count.index)"])
            return self.random.choice(TIGHT_PLACES).replace("IT", element)
        if roll < 0.25 and self.meta == "count" and kind in ("number", "text"):
            return self.wrap(self.random.choice(["count.index", "count.index + 1"]))
        if roll < 0.25 and self.meta == "for_each" and kind == "text":
            return self.random.choice(["each.key", "each.value", '"${each.key}=${each.value}"'])
        if roll < 0.05 and self.is_0_11 and kind == "text":
            return self.random.choice(
                ['"a$$b"', '"$${raw}"', "010", '"%{x}"', '"${upper("c$$d")}"', "<<-V\n    a\n  V\n"]
            )
        if roll < 0.03:
            name = f"{self.name}_{len(self.blocks)}"
            body = f'  template = "$${{x}}"\n  vars = {{\n    x = {literal}\n  }}\n'
            self.blocks.append(f'data "template_file" "{name}" {{\n{body}}}\n')
            return self.wrap(f"data.template_file.{name}.rendered")
        if roll < 0.45:
            return literal
        if roll < 0.75:
            return self.wrap(self.stored(literal, kind))
        computed = self.random.choice((COMPUTED_0_11 if self.is_0_11 else COMPUTED)[kind])
        inner = self.random.choice(["text", "number", "bool"]) if computed.startswith('"') and kind == "text" else kind
        computed = re.sub("VALUE", lambda _: self.stored(self.random.choice(LITERALS[inner]), inner), computed)
        return computed if "\n" in computed else self.wrap(computed)

    def hole(self, _):
        roll = self.random.random()
        if roll < 0.3 and self.meta:
            return "${count.index}" if self.meta == "count" else "${each.key}"
        if roll < 0.4 and not self.is_0_11:
            return self.random.choice(["%{ if true }on%{ endif }", "%{ for w in [1, 2] }${w},%{ endfor }", "${~ 5 ~}"])
        literal = self.random.choice(HOLES[:6] if self.is_0_11 else HOLES)
        return f"${{{self.stored(literal, 'text')}}}"

    def string(self, *, holes=False):
        text, style = self.templates.body(holes=holes), self.random.choice(["quoted", "quoted", "<<", "<<-"])
        if self.is_0_11 and re.search(r'\$\{[^}]*"', text) and self.chance(0.9):
            style = "<<"  # 0.11 would keep the backslash before each of these quotes
        text = text.replace("$", "$$") if self.is_0_11 else text.replace("${", "$${").replace("%{", "%%{")
        if style == "quoted":
            text = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n").replace("\r", "\\r")
            text = f'"{text}"'
        else:
            indent = "    " if style == "<<-" else ""
            lines = "".join(f"{indent if line or self.chance(0.5) else ''}{line}\n" for line in text.split("\n"))
            text = f"{style}END\n{lines}{indent[: self.random.choice([2, 4])]}END\n"
        return re.sub(HOLE, self.hole, text)

    def file(self):
        name, text = f"{self.name}_{len(self.files)}.tpl", self.templates.body()
        roll = self.random.random()
        self.files[name] = "\ufeff" + text if roll < 0.03 else text.replace("\n", "\r\n") if roll < 0.08 else text
        return self.random.choice([f'file("${{path.module}}/{name}")', f'file("{name}")'])

    def file_from_variable(self):
        name = re.search(r"\w+\.tpl", self.file())[0]
        return f"file({self.variable(json.dumps(name))})"

    def rendered_twice(self):
        name = f"{self.name}_{len(self.files)}.tpl"
        self.files[name] = "${first}" + self.templates.body().replace("${", "$${").replace("%{", "%%{")
        return f'templatefile("{name}", {{ first = 1 }})'

    def template(self):
        switch = self.random.choice(["true", "false"])
        forms = [
            *[self.file] * 6,
            *[self.string] * 5,
            *[lambda: self.string(holes=True)] * 4,
            lambda: self.local(self.wrap(self.file())),
            *[self.file_from_variable] * 2,
            lambda: f"{self.variable(switch, 'bool')} ? {self.file()} : {self.file()}",
        ]
        if not self.is_0_11:
            forms += [
                lambda: self.local(self.string()),
                lambda: self.local(f'"<${{{self.local(self.string())}}}>"'),
                lambda: f"chomp({self.file()})",
                self.rendered_twice,
                lambda: self.variable(self.string(), "string"),
                lambda: f"({self.variable(switch)} ? {self.string(holes=True)} : {self.file()})",
                lambda: f"({self.variable(switch)} ? {self.file()} : null)",
                lambda: f'join("", [{self.file()}, {self.string()}])',
                lambda: f"coalesce({self.variable('null', 'string')}, {self.file()})",
                lambda: f'"${{{self.file()}}}\\n${{{self.file()}}}"',
            ]
        code = self.random.choice(forms)()
        return code if "\n" in code else self.wrap(code)

    def vars(self):
        kinds = self.templates.names.kinds
        shape = 0 if self.is_0_11 else self.random.randrange(16)
        if shape in (8, 9):  # a variable's default is made of literals
            entries = [f"{name} = {self.random.choice(LITERALS[kind])}" for name, kind in kinds.items()]
        else:
            meta, self.meta = self.meta, "" if shape == 10 else self.meta
            entries = [f"{name} = {self.value(kind)}" for name, kind in kinds.items()]
            self.meta = meta
        if self.chance(0.25) and not self.is_0_11:
            entries += self.random.sample(ODD_ENTRIES, 2)
        self.random.shuffle(entries)

        def braces(chosen):
            if self.chance(0.2) and not self.is_0_11 and "\n" not in "".join(chosen):
                return f"{{ {', '.join(chosen)} }}"
            return "{\n" + "".join(f"    {entry}\n" for entry in chosen) + "  }"

        if not entries and self.chance(0.7):
            return "" if self.is_0_11 else self.random.choice(["", "vars = null", f"vars = {self.variable('null')}"])
        if self.is_0_11:
            return f"vars {self.random.choice(['', '= '])}{braces(entries)}"
        shapes = {
            8: lambda: self.variable(braces(entries), self.random.choice([None, "any"])),
            9: lambda: self.variable(braces(entries), self.random.choice(["map(string)", "map(any)"])),
            10: lambda: self.local(braces(entries)),
            11: lambda: f"merge({braces(entries[:1])}, {braces(entries[1:])})",
            12: lambda: f"merge({self.variable('{}')}, {braces(entries)})",
            13: lambda: f"{self.variable('true')} ? {braces(entries)} : {self.random.choice(['{}', 'null'])}",
            14: lambda: f"{{ for k, v in {braces(entries)} : k => v }}",
            15: lambda: braces([re.sub(r"^([\w-]+)", r'(lower("\1"))', entry) for entry in entries]),
        }
        return "vars = " + shapes.get(shape, lambda: braces(entries))()

    def repetition(self):
        if self.ports:
            return f"count = length({self.ports})"
        if self.meta == "count":
            counts = ["0", "1", "2", "2", f"{self.variable('true', 'bool')} ? 1 : 0", self.variable("3")]
            return f"count = {self.wrap(self.random.choice(counts))}"
        if self.meta == "for_each":
            collections = ['toset(["x", "y"])', '{ x = 1, y = "two" }', self.variable("{ x = true }", "map(bool)")]
            return f"for_each = {self.random.choice(collections)}"
        return ""

    def build(self):
        lines = [self.repetition(), f"template = {self.template()}", self.vars()]
        is_resource = self.chance(0.05)
        address = f"{'' if is_resource else 'data.'}template_file.{self.name}"
        readers = {"": READERS, "count": COUNT_READERS, "for_each": EACH_READERS}[self.meta]
        if self.meta != "for_each" and not self.ports and self.chance(0.2):
            readers = ONE_TEXT_READERS
        if self.is_0_11:
            readers = ['join("|", B.*.rendered)', "B.*.id"] if self.meta else ["B.rendered", "B.id"]
        if not self.templates.names.kinds:  # the provider gave null for any empty map
            readers = [reader for reader in readers if ".vars" not in reader]
        body = "".join(f"  {line}\n" for line in lines if line)
        self.blocks.append(f'{"resource" if is_resource else "data"} "template_file" "{self.name}" {{\n{body}}}\n')
        reader = self.random.choice(readers).replace("B", address)
        self.blocks.append(f'output "{self.name}" {{\n  value = {self.wrap(reader)}\n}}\n')
        code = "\n".join(self.blocks)
        return self.files | {f"{self.name}.tf": re.sub(r"\r?\n", "\r\n", code) if self.chance(0.05) else code}


def generate(seed, size, *, is_0_11):
    names = (f"c{number}" for number in range(size))
    return {name: Case(name, Random(f"{seed} {name}"), is_0_11=is_0_11).build() for name in names}

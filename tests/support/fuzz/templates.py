"""Random template text, as the provider gets it."""

WORDS = ["a", "host", " ", " ", "  ", "\n", "\n", "\n  ", "\n\n", "\t", ": ", "=", "é", "日本", "#", "//", "/*", "~"]
AWKWARD = ['"', "\\", "\\n", "'", "{", "}", "$", "$ ", "$$", "$x", "$$x", "%", "% ", "%%", "%d", "END", "\r\n"]
ESCAPES = [
    "$${HOME}",
    "$${x:-y}",
    "%%{http_code}",
    "$$$${z}",
    "$$$$",
    "$%{v}",
    "$(id)",
    "\nEND\n",
    "\xa0",
    "\r",
    "$\n",
    "% \n",
]

# {text}, {number}, {bool} and {csv} stand for the name of a var that holds such a value; {any} for any of them.
EXPRESSIONS_0_11 = [
    "upper({any})", "{number} + 1", "{number} * 2 - 1", "1 - {number}", "{number} % 2", "base64encode({any})",
    '{bool} ? "on" : "off"', '{bool} == "true" ? {text} : "no"', '{bool} == "1" ? "one" : "other"', "!{bool}",
    '{text} != "" ? {text} : "none"', "{number} > 1", "jsonencode({any})", 'replace({any}, "1", "$1")',
    'join("+", split(",", {csv}))', 'element(split(",", {csv}), {number})', 'format("%s/%s", {any}, {any})',
    'join(",", list({any}, {any}))', 'length(split(",", {csv}))', '"<${{{any}}}>"', "({any})", " {any} ",
    "{any} == {any}", "{bool} && {bool}", 'join(" ", formatlist("-%s", split(",", {csv})))', "md5({any})",
    "trimspace({any})", '"text"', "7", "true", 'jsonencode(split(",", {csv}))', "{number} / 2",
]  # fmt: skip
EXPRESSIONS = [
    *EXPRESSIONS_0_11, "{number} == 1", "{bool} == true", "-{number}", "length({any})", "max({number}, 2)",
    "jsonencode({{ k = {any}, {any} = 1 }})", "jsonencode([{any}, {any}])", 'jsonencode(map("k", {any}))',
    "jsonencode(map({any}, 1))", 'format("%v|%q", {any}, {any})', "coalesce({any}, {any})", "indent(2, {text})",
    'join("", [for i in split(",", {csv}) : "${{i}}${{{any}}}"])', 'contains(["1", "true"], {any})',
    'jsonencode({{ for key, value in {{ x = {any} }} : key => [value, {any}] }})', "true ? {any} : absent",
    "false ? upper(absent) : {any}", "jsonencode(true ? {any} : 0)", "substr({csv}, 1, 0)", "tonumber({number})",
    'lookup({{ "1" = "one", "true" = "yes" }}, {any}, "other")', '["x", "y", "z", "w"][{number}]',
    "jsonencode({any}[*])", "{any} /* why */", "\n  {any}\n", 'jsonencode("${{{any}}}")',
    "jsonencode({{ ({any}) = 1 }})", 'jsonencode({bool} ? {any} : "d")', '{any} == "web"', '{any} != "1"',
    'format("%03d|%-4s|%q", {number}, {any}, {any})', 'jsonencode({bool} == "true")', '!({bool} == "true") || false',
    'jsonencode({{ "${{{any}}}" = 1 }})', '"%{{ if {bool} }}y%{{ endif }}"', 'sethaselement(toset(["1"]), {any})',
]  # fmt: skip
CONDITIONS = [
    "{bool}",
    "!{bool}",
    '{bool} == "true"',
    '{any} != ""',
    "{number} > 1",
    "{number} == 1",
    '{number} == "1"',
]
LOOP_NAMES = ["item", "item", "i", "key", "value", "var", "local", "count", "each", "name", "path"]
HOLE = "\0"  # where the module's own string interpolates something


class Names(dict):
    """Picks a var for each placeholder, and makes one up if there is none of that kind."""

    def __init__(self, random):
        super().__init__()
        self.random, self.kinds = random, {}
        self.unused = ["a", "b", "name", "port", "i", "key", "value", "text", "var", "count", "path", "with-dash", "é"]

    def __missing__(self, kind):
        fitting = [name for name, held in self.kinds.items() if kind in (held, "any")]
        if fitting and (self.random.random() < 0.6 or len(self.unused) < 5):
            return self.random.choice(fitting)
        name = self.unused.pop(self.random.randrange(len(self.unused)))
        self.kinds[name] = self.random.choice(["text", "number", "bool"]) if kind == "any" else kind
        return name


class Templates:
    def __init__(self, random, *, is_0_11):
        self.random, self.is_0_11, self.names = random, is_0_11, Names(random)

    def text(self):
        pool = self.random.choice([WORDS, WORDS, WORDS + AWKWARD, AWKWARD + ESCAPES])
        return "".join(self.random.choices(pool, k=self.random.randint(1, 3)))

    def tag(self, sign, code):
        before, after = (("~" if self.random.random() < 0.2 and not self.is_0_11 else "") for _ in "ab")
        space = " " if sign == "%" or before or after else ""
        return f"{sign}{{{before}{space}{code}{space}{after}}}"

    def value(self):
        expressions = EXPRESSIONS_0_11 if self.is_0_11 else EXPRESSIONS
        code = "{any}" if self.random.random() < 0.5 else self.random.choice(expressions)
        return self.tag("$", code.format_map(self.names))

    def directive(self, depth, holes):
        roll, inner = self.random.random(), self.body(depth + 1, holes)
        if roll < 0.15:
            return self.tag("%", "if false") + inner + "${absent}" + self.tag("%", "endif")
        if roll < 0.6:
            otherwise = self.tag("%", "else") + self.body(depth + 1, holes) if roll < 0.35 else ""
            condition = self.random.choice(CONDITIONS).format_map(self.names)
            return self.tag("%", f"if {condition}") + inner + otherwise + self.tag("%", "endif")
        name = self.random.choice(LOOP_NAMES)
        opening = self.tag("%", f'for {"n, " if roll > 0.9 else ""}{name} in split(",", {self.names["csv"]})')
        return opening + inner + self.tag("$", name) + self.text() + self.tag("%", "endfor")

    def body(self, depth=0, holes=False):
        pieces = []
        for _ in range(self.random.choice([1, 2, 3, 5, 7] if depth == 0 else [1, 2, 3])):
            roll = self.random.random()
            if roll < 0.12 and depth < 2 and not self.is_0_11:
                pieces.append(self.directive(depth, holes))
            elif roll < 0.25 and holes:
                pieces.append(HOLE)
            else:
                pieces.append(self.value() if roll < 0.58 else self.text())
        return "".join(pieces)

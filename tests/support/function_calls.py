"""Calls of every function and operator of template provider 2.2.0, on ordinary and awkward values."""

from itertools import product

# The vars that a call may name, as the module spells them.
VARS = {
    "word": '"web"',
    "empty": '""',
    "padded": r'" a b\t\r\n\n"',
    "lines": r'"one\n\ntwo\r\n"',
    "csv": '"b,a,,10,9,a"',
    "markup": r'''"<a href=\"x\">&'/\\ ~*+\u2028"''',
    "control": r'"page\u000cbreak\u0008"',
    "accents": r'"\u00e9t\u00e9 \u00df \u01c6 \u0130 o\u0331 \u65e5\u672c"',
    "emoji": r'"\U0001f468\u200d\U0001f469\u200d\U0001f467\U0001f1e9\U0001f1ea\U0001f9d1\U0001f3fd!"',
    "recent": r'"\ua7c8\ua7c7\u2c5f\u10d0"',
    "zero": "0",
    "three": "3",
    "minus": "-7",
    "memory": "4096",
    "tenth": "0.1",
    "half": "-2.5",
    "huge": "9007199254740993",
    "vast": "1e30",
    "counted": 'length(["a", "b", "c"])',
    "seventh": 'length(["a"]) / length("1234567")',
    "power": "pow(2, 0.5)",
    "zeros": '"007"',
    "yes": "true",
    "mixed": 'jsonencode([80, "http", true])',
    "names": 'jsonencode(["b", "a"])',
    "nested": 'jsonencode([["a"], ["b", "c"]])',
    "object": 'jsonencode({ a = 1, b = "x", c = null, d = [1.5] })',
    "escaped": r'"[\"\\b\\f\", 1.10, 1e3]"',
    "table": r'"a,b\n1,\"x y\"\n"',
    "network": '"10.1.0.0/16"',
    "network6": '"fd00:1::/56"',
    "network0": '"010.001.0.0/16"',
    "mapped": '"::ffff:10.0.0.0/104"',
    "morning": '"2020-01-02T00:04:05Z"',
    "evening": '"2019-12-31T23:59:59.5-08:00"',
    "offset": '"0099-01-02T12:04:05+24:00"',
    "noon": '"0999-01-02T12:04:05-00:00"',
    "layout": "\"hh:mm'Z'\"",
    "loose": '"2020-01-02T3:04:05Z"',
    "prose": 'join(" ", [for n in range(60) : md5(n % 37)])',
}
TEXTS = "word empty padded lines markup control accents emoji recent three yes".split()
NUMBERS = [
    *"zero three minus tenth half huge vast counted seventh power zeros".split(),
    *["memory / 100 * 25", "100 * 0.15", "tenth * 30", "three / 2", "1 / counted", "length(word) / length(csv)"],
]
LISTS = [
    'split(",", csv)',
    "[]",
    '[word, "a", word]',
    "[1, 2]",
    "[1, word]",
    "[true, three]",
    "[word, null]",
    '[[word], ["a", "b"]]',
    '[[word], ["a"]]',
    '[[word], "a"]',
    '[split(",", csv), ["a"]]',
    '[split(",", csv), split(",", word)]',
    "[{ a = 1 }, { a = word }]",
    '[for x in split(",", csv) : upper(x)]',
    '[for x in split(",", csv) : [x]]',
    '[for x in split(",", csv) : split("0", x)]',
    "list(1, word)",
    'list(list(word), list("a"))',
    'values({ a = [word], b = ["y"] })',
    "values({ a = 1, b = word })",
    "jsondecode(mixed)",
    "jsondecode(names)",
    "jsondecode(nested)",
    'toset(split(",", csv))',
    "csvdecode(table)",
]
MAPS = [
    "{}",
    "{ b = word, a = 1 }",
    '{ a = ["x", "y"], b = ["x"] }',
    'map("a", word, "b", 1)',
    'map("a", 1)',
    "jsondecode(object)",
    'zipmap(split(",", "a,b"), split(",", "1,2"))',
]
SCALARS = ["word", "empty", "three", "3", "1", '"1"', "80", '"80"', "true", "null"]
NETWORKS = ["network", "network6", "network0", "mapped"]
TIMES = ["morning", "evening", "noon", "loose", "offset"]
FILES = ['"data.txt"']


def quoted(words):
    return [f'"{word}"' for word in words.split()]


TEXT_VERBS = quoted("%s %q %v %#v %8s %-8s| %.2s %08s %[1]s%[1]s%%")
NUMBER_VERBS = quoted("%v %#v %s %d %03d %+d %x %b %o %f %.2f %8.3f %e %g")
DATE_VERBS = quoted(
    "YYYY-YY-M-MM-MMM-MMMM D-DD-EEE-EEEE h-hh-H-HH-AA-aa m-mm-s-ss Z ZZZ ZZZZ ZZZZZ 'at'''h '' 1é:h'x' h''"
)

# Names of functions, and for each argument what it may be. Every combination is a call.
SIGNATURES = [
    ("abs ceil floor signum tonumber tostring jsonencode", NUMBERS),
    ("log pow max min", NUMBERS, ["2", "tenth"]),
    ("base64encode base64gzip base64sha256 base64sha512 md5 sha1 sha256 sha512 urlencode", [*TEXTS, "prose"]),
    ("chomp length lower upper title trimspace jsonencode tostring tobool", TEXTS),
    ("basename dirname pathexpand", [*quoted("a/b.c / a// ../a ~ ~/a"), "empty"]),
    ("base64decode", quoted("d2Vi w6k= ZcyB /w==")),
    ("file fileexists filebase64 filebase64sha256 filebase64sha512 filemd5 filesha1 filesha256 filesha512", FILES),
    ("indent", ["0", "three"], ["lines", "empty"]),
    ("replace", ["csv", "accents", "empty"], [*quoted("a /(a|b),/ /^/ / /\\\\pL/"), "empty"], quoted("$1 x")),
    ("split", ['","', "empty"], ["csv", "empty", "accents"]),
    ("substr", ["word", "empty", "accents", "emoji"], ["0", "1", "-2", "9", "-9"], ["0", "2", "-1", "zero", "three"]),
    ("format", TEXT_VERBS, ["word", "markup", "control", "accents", "emoji", "three", "true"]),
    ("format", NUMBER_VERBS, ["three", "half", "counted", "seventh", "huge", "memory * 1000", "1 / 3"]),
    ("format", quoted("%v %t"), ["yes", "null", "[word, 1]", "{ a = control }"]),
    ("formatlist", quoted("%s %v"), [*LISTS, "word"]),
    ("formatlist", ['"%s=%q"'], ["word", '["a"]'], ["[control]", "[word]"]),
    ("formatdate", [*DATE_VERBS, "layout"], TIMES),
    ("timeadd", TIMES, quoted("1h -90m 1.5s")),
    ("cidrhost", NETWORKS, ["0", "three", "-1", "memory"]),
    ("cidrnetmask", NETWORKS),
    ("cidrsubnet", NETWORKS, ["0", "8"], ["0", "three", "-1"]),
    ("jsondecode", ["mixed", "nested", "object", "escaped", "huge", "tenth", '"null"']),
    ("csvdecode", ["table", "word", "lines"]),
    ("coalescelist compact concat distinct flatten jsonencode length reverse sort tolist toset setunion", LISTS),
    ("chunklist element", LISTS, ["0", "three"]),
    ("slice", LISTS, ["0"], ["1"]),
    ("join", ['"-"'], LISTS),
    ("contains index sethaselement", LISTS, ['"a"', "1", '"1"', "80", '"80"', '["a"]']),
    ("coalescelist concat setunion setintersection setproduct", ["[]", '["a", "1"]', "list(1)", "list(word)"], LISTS),
    ("matchkeys", LISTS, ['["a", "b"]'], ['["b"]']),
    ("zipmap", ['["a", "b"]', '["a", "a"]'], LISTS),
    ("keys values length tomap transpose merge jsonencode", MAPS),
    ("merge", MAPS, MAPS),
    ("lookup", MAPS, quoted("a c z"), ["word", "1", "null"]),
    ("lookup", MAPS, quoted("a")),
    ("coalesce list", SCALARS, ["word", "1", "true"]),
    ("map", ["word", '"k"'], [*SCALARS, "[word]"]),
]
# These give another value each time, or need a key.
NOT_COMPARED = {"bcrypt", "rsadecrypt", "timestamp", "uuid"}

OTHERS = [
    *(f"({a}) {sign} {b}" for a, sign, b in product(NUMBERS, [*"+-*/%<", ">="], ["three", "counted", "tenth"])),
    *(f"{a} == {b}" for a, b in product(SCALARS, ["three", "3", "null"])),
    *(
        f"{a} == {b}"
        for a, b in product(["tenth * 3", "tenth + 0.2", "pow(tenth, 1)", "1 / 3 * 3"], ["0.3", "0.1", "1"])
    ),
    *(f"yes ? {a} : {b}" for a, b in product(SCALARS, ["word", "1"])),
    *(f"yes ? {a} : {b}" for a, b in product(LISTS, ["[]", '["a"]'])),
    *(f"[for k, v in {items} : [k, v]]" for items in LISTS + MAPS),
    *(f"{items}[*]" for items in LISTS),
    *(f"{name}({items}...)" for name, items in product(["max", "floor", "coalescelist"], ["[tenth]", "[[1, word]]"])),
    *(
        f"{call} == {other}"
        for call, other in product(
            [
                "slice([word], 0, 1)",
                "coalescelist([word])",
                "flatten([word])",
                "flatten([list(word)])",
                "concat([word])",
            ],
            ["[word]", "list(word)"],
        )
    ),
    *(f"merge({a}) == {b}" for a, b in product(['map("a", word)'], ['map("a", word)', "{ a = word }"])),
    *['concat(flatten([split(",", csv)]), list(1))', "concat(slice([word], 0, 1), list(1))"],
    *["-zero", "zero * -1", "ceil(-tenth)", "-(-three)", "1e3", "1.50", "three / zero", "three % zero"],
    *["floor(three / 2) / counted", "ceil(memory * tenth) * huge", "floor(log(memory, 2))", "signum(three) / counted"],
    *["floor(memory / three) / length(word)", "pow(tenth, 2) * pow(three, 0.5)", "pow(2, three) * length(word)"],
    *["max(power, 1) + 1", "abs(counted) / length(csv)", "(counted + zero) / length(csv)", "floor(floor(half) / 2)"],
    *['join("-", flatten([split(",", csv), ["a"]]))', '[for i, x in split(",", csv) : i / counted]'],
    *["[for x in jsondecode(nested) : slice(x, 0, 1)]", '[for x in split(",", control) : jsonencode(x)]'],
    *["slice(slice([1, word], 0, 2), 0, 1)", "floor( tenth * 30 , )", "coalescelist([1], [word],)"],
    *['lookup(merge(map("a", word)), "z", 1)', 'lookup(map("a", word), "a", [])', "pow(2, tenth) * counted"],
    *["{ (word) = 1 }", '{ for x in split(",", csv) : x => x... }', "{ a = 1, a = 2 }", "yes && !yes || yes"],
]


def calls():
    found = [
        f"{name}({', '.join(arguments)})"
        for names, *choices in SIGNATURES
        for name in names.split()
        for arguments in product(*choices)
    ]
    return list(dict.fromkeys(found + OTHERS))

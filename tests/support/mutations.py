"""Other ways to type and save the golden modules, none of which changes their meaning."""

import itertools
import os
import random
import re
import shutil
import tomllib

from codemod.hcl.file import decode, encode
from codemod.hcl.scan import closing_brace, opaque_ranges
from codemod.migration.plan import Plan
from codemod.project.options import Options
from support import ROOT, read_tree, write_tree

EXAMPLES = int(os.environ.get("PROPERTY_EXAMPLES", 0))  # set it for a wide run

_GOLDENS = sorted(ROOT.glob("golden/*/case.toml"))
SEEDS = {
    case.parent.name: read_tree(case.parent / "input")
    for case in _GOLDENS
    if not {"args", "left"} & tomllib.loads(case.read_text()).keys()
    and not any(path.is_symlink() for path in case.parent.rglob("*"))
}
_TOKEN = re.compile(r"\r?\n|[\w-]+(?:\.\d+)?|[=!<>]=|&&|\|\||=>|::|\.\.\.|[^\s\ufeff]")
_REMARKS = ["", " }", ' "', " é ☃", " <<EOT", " ${", " a = (", " data.template_file.gone.rendered"]


def is_code(name):
    return name.endswith((".tf", ".tofu", ".tftest.hcl"))


def tokens(text, start=0, end=None):
    """(start, end, innermost open bracket after it) of each token. A string or a comment is one token."""
    end, found, brackets = len(text) if end is None else end, [], [""]
    for first, last, _ in [*opaque_ranges(text, start, end), (end, end, False)]:
        for token in _TOKEN.finditer(text, start, first):
            if token[0] in "([{":
                brackets.append(token[0])
            elif token[0] in ")]}":
                brackets.pop()
            found.append((*token.span(), brackets[-1]))
        if last > first:
            found.append((first, last - (text[last - 1] == "\r"), brackets[-1]))
        start = last
    return found


def _gaps(text):
    """(position, bracket) after each token that something may follow on its line."""
    found = tokens(text)
    for start, _, _ in list(found):
        if text.startswith('"${', start):
            found += tokens(text, start + 3, closing_brace(text, start + 3))
    return [
        (end, bracket)
        for start, end, bracket in found
        if not text.startswith(("<<", "#", "//"), start) and text[end - 1] != "~"
    ]


def _insert(text, places, choice, addition):
    if not places:
        return text
    position = places[choice % len(places)]
    return text[:position] + addition.replace("\n", "\r\n" if "\r\n" in text else "\n") + text[position:]


def _remark(choice):
    return f"note{choice}x{_REMARKS[choice % len(_REMARKS)]}"


def _line_ends(text):
    return [end for end, _ in _gaps(text) if text.startswith(("\n", "\r\n"), end)]


def _line_starts(text):
    return [int(text.startswith("\ufeff"))] + [end for end, _ in _gaps(text) if text[end - 1] == "\n"]


def spaces(text, choice):
    return _insert(text, [end for end, _ in _gaps(text)], choice, " \t"[choice % 2] * (1 + choice % 3))


def blank_line(text, choice):
    return _insert(text, _line_starts(text), choice, " " * (choice % 2) + "\n")


def line_break(text, choice):
    places = [end for end, bracket in _gaps(text) if bracket in ("(", "[") and text[end : end + 1] != "*"]
    places = [end for end in places if text[end - 1] not in ".*"]
    return _insert(text, places, choice, f" # {_remark(choice)}\n" if choice % 2 else "\n")


def inline_comment(text, choice):
    return _insert(text, [end for end, _ in _gaps(text)], choice, f" /* {_remark(choice)} */")


def end_comment(text, choice):
    return _insert(text, _line_ends(text), choice, f" {['#', '//'][choice % 2]} {_remark(choice)}")


def comment_line(text, choice):
    form = ["# %s\n", "  // %s\n", "/* %s\n */\n"][choice % 3]
    return _insert(text, _line_starts(text), choice, form % _remark(choice))


def _respaced(text, respace):
    pieces, position = [], 0
    for start, end, _ in tokens(text):
        pieces += [respace(text[position - 1 : position], text[position:start], text[start]), text[start:end]]
        position = end
    return "".join(pieces) + text[position:]


def tabs(text, _):
    return _respaced(text, lambda before, gap, _: gap.replace("  ", "\t") if before == "\n" else gap)


def cramped(text, _):
    return _respaced(text, lambda before, gap, after: "" if before and {before, after} & set("\n={,") else gap)


def one_line(text, choice):
    found = list(re.finditer(r"\{(\r?\n +)[\w-]+ += [^\n#/<{]*[^\s,#/<{](\r?\n *)\}", text))
    starts = {start for start, _, _ in tokens(text)}
    found = [block for block in found if {block.start(), block.end() - 1} <= starts]
    if not found:
        return text
    block = found[choice % len(found)]
    return f"{text[: block.start(1)]} {text[block.end(1) : block.start(2)]} {text[block.end(2) :]}"


def crlf(text, _):
    return re.sub(r"\r?\n", "\r\n", text)


def byte_order_mark(text, _):
    return "\ufeff" + text.removeprefix("\ufeff")


def no_final_newline(text, _):
    return text.rstrip()


_IN_ONE_PLACE = [spaces, blank_line, line_break, inline_comment, end_comment, comment_line, one_line]
_IN_A_WHOLE_FILE = [tabs, cramped, crlf, byte_order_mark, no_final_newline]


def samples(count):
    """(seed's name, mutated files), taking the seeds in turn. A new seed leaves the others' samples as they are."""
    for number, seed in zip(range(count), itertools.cycle(SEEDS)):
        chance, files = random.Random(f"{seed} {number // len(SEEDS)}"), dict(SEEDS[seed])
        for mutation in chance.choices(_IN_ONE_PLACE * 3 + _IN_A_WHOLE_FILE, k=chance.choice([3, 10, 25])):
            name = chance.choice(list(filter(is_code, files)))
            files[name] = encode(mutation(decode(files[name]), chance.randrange(10**5)))
        yield seed, files


def migrated(folder, files):
    """Writes the files and plans them: the files as they would be, each block's fate, and the findings."""
    shutil.rmtree(folder, ignore_errors=True)
    migrations = list(Plan([str(write_tree(folder, files))], Options(jobs=1)))
    changes = {os.path.relpath(c.path, folder): c.new for migration in migrations for c in migration.changes}
    return (
        {name: data for name, data in (files | changes).items() if data is not None},
        sorted((use.module, use.address, use.status) for migration in migrations for use in migration.uses),
        [finding for migration in migrations for finding in migration.findings],
    )

"""One generated stack, the way its migration goes wrong, and what came of it."""

import re
from dataclasses import dataclass, field
from random import Random

from support.lifecycle.generator import generate
from support.lifecycle.workspace import MARKED, OUTPUT

NONE, SLIP, COMMITS, STATE_RM = "none", "slip", "several commits", "state rm"
RENAME, REFACTOR, VARIABLES, MOVED = "unapplied rename", "unapplied change", "missing variables", "moved module"
UNWRITTEN, WRITTEN, COMMITTED = "not written", "written", "committed"


@dataclass
class Case:
    seed: int
    stack: object
    random: Random
    spoil: str
    form: str  # how far the migration is when it is rehearsed
    hides: bool  # its resources have ignore_changes
    name: str = ""
    variables: dict = field(default_factory=dict)  # that it is applied with, and not rehearsed with
    history: list = field(default_factory=list)  # its files in each commit, from the one that was applied
    story: list = field(default_factory=list)
    has_slip: bool = False
    has_instances: bool = False  # of a block, in state
    is_left: bool = False  # the migration leaves a block
    skipped: str = ""  # why Terraform could not tell the truth
    wrong: str = ""  # how the new code does worse than the old
    is_behind: bool = False  # the old code would change what consumes a block
    verdict: str = ""
    said: list = field(default_factory=list)

    @property
    def is_right(self):
        return self.has_instances and not (self.skipped or self.wrong or self.has_slip or self.is_left)

    @property
    def is_provable(self):
        """Right, with the inputs that were applied, and with a state that has the old code's texts."""
        return self.is_right and not (self.is_behind or self.variables or self.spoil == STATE_RM)

    @property
    def is_falsely_proved(self):
        # Once no block is in state, nothing has the texts that ignore_changes hides, and nothing is called proved.
        passes = self.verdict == "proved" or (self.verdict == "nothing to do" and not self.hides)
        return bool(self.wrong) and passes


def make_case(seed):
    stack, random = generate(seed), Random(f"rehearsal {seed}")
    spoils = [SLIP, SLIP, COMMITS, STATE_RM, RENAME, REFACTOR]
    spoils += [VARIABLES] if any(change.action == "set" for change in stack.changes) else []
    spoils += [MOVED, MOVED] if any(block.header.startswith('module "mod') for block in stack.blocks) else []
    spoil = random.choice(spoils) if random.random() < 0.5 else NONE
    # Neighbouring seeds have the same form, so that they can share a repository.
    form = (COMMITTED, WRITTEN, UNWRITTEN)[seed // 100 % 3]
    if spoil == COMMITS or (spoil == SLIP and form == UNWRITTEN):
        form = COMMITTED
    return Case(seed, stack, random, spoil, form, hides=random.random() < 0.2)


def first_files(case, *, is_root):
    """Unless it is the root module, the stack is a child of one, which passes on its variables and outputs."""
    files = case.stack.files()
    if case.hides:
        files = {
            path: re.sub(r'(?s)(resource "terraform_data" "server.*?\n)\}\n', _hidden, text)
            for path, text in files.items()
        }
    case.hides = any("ignore_changes" in text for text in files.values())
    if is_root:
        return files
    name, root, arguments = case.name, "", ""
    for block in (block for block in case.stack.blocks if not block.folder and block.header.startswith("variable")):
        default = next(line.text for line in block.lines if line.text.startswith("default"))
        root += f'variable "{name}-{block.name}" {{\n  {default}\n}}\n'
        arguments += f"  {block.name} = var.{name}-{block.name}\n"
    root += f'module "{name}" {{\n  source = "./{name}"\n{arguments}}}\n'
    for output, body in OUTPUT.findall(files["main.tf"]):
        mark = "  sensitive = true\n" if MARKED.search(body) else ""
        root += f'output "{name}-{output}" {{\n  value = module.{name}.{output}\n{mark}}}\n'
    own = {f"{name}/{path}": text.replace("${path.root}", f"${{path.root}}/{name}") for path, text in files.items()}
    return own | {f"{name}.tf": root}


def _hidden(server):
    return server[0] if "lifecycle" in server[1] else f"{server[1]}  lifecycle {{ ignore_changes = all }}\n}}\n"


def batches(seeds, size):
    """Stacks share a repository only if `rehearse` would take the same commit for the old code of each."""
    groups = {}
    for case in map(make_case, seeds):
        groups.setdefault((case.form, case.spoil if case.spoil in (COMMITS, RENAME) else ""), []).append(case)
    return [group[start : start + size] for group in groups.values() for start in range(0, len(group), size)]

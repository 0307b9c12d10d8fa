"""A generated stack: its blocks, its templates and the changes that it meets later."""

import re
from collections import defaultdict
from typing import NamedTuple

# Only a file that a template reads holds this text, so the old code never has it in state.
KEY_FILE_TEXT = "private-key-text"
OPPOSITES = {"true": "false", "false": "true", "[1]": "[]", "[]": "[1]"}


class Line(NamedTuple):
    text: str
    simpler: str | None = None  # what the shrinker may put in its place; None if the block needs it as it is


class Block(NamedTuple):
    folder: str  # "" for the root module, else a path that ends in a slash
    name: str  # unique in the stack, so that a search for the word finds each reference
    header: str
    lines: tuple[Line, ...]
    files: dict[str, str]

    def code(self):
        body = "".join(f"  {line.text}\n" for line in self.lines if line.text)
        return f"{self.header} {{\n{body}}}\n"


class Change(NamedTuple):
    action: str  # set a variable; flip a local; edit, add, rename or delete a template
    owner: str  # the name of the variable or local, or of the block that reads the template
    value: object  # the variable's value, or the path of the file that changes

    def __str__(self):
        return f"set {self.owner} = {self.value!r}" if self.action == "set" else f"{self.action} {self.value}"

    def make(self, folder, variables):
        if self.action == "set":
            variables[self.owner] = self.value
            return
        path = folder / self.value
        if self.action == "flip":
            definition = rf"(\b{self.owner} *= )(true|false|\[1?\])"
            path.write_text(re.sub(definition, lambda found: found[1] + OPPOSITES[found[2]], path.read_text()))
        elif self.action == "rename":
            path.rename(path.with_suffix(".renamed"))
        elif self.action == "delete":
            path.unlink()
        else:
            with path.open("a") as template:
                template.write("\n\n")


class Stack(NamedTuple):
    seed: int
    blocks: tuple[Block, ...]
    changes: tuple[Change, ...]
    library: str = ""  # the only folder that codemod is shown, if the caller lives in another repository

    def files(self):
        code = defaultdict(list)
        templates = {}
        for block in self.blocks:
            code[f"{block.folder}main.tf"].append(block.code())
            templates |= block.files
        return {path: "\n".join(blocks) for path, blocks in code.items()} | templates

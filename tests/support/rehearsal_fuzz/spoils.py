"""The ways in which a migration goes wrong, or only looks as if it did. Each takes files and returns files."""

import re

from codemod.hcl.file import HclFile
from codemod.hcl.nodes import Call, owner

from .case import COMMITS, MOVED, NONE, REFACTOR, RENAME, SLIP, UNWRITTEN

UNRELATED = "unrelated"
MOVED_SUFFIX = "moved"
TEMPLATE_BLOCK = re.compile(r'(?ms)^(?:data|resource) "template_\w+" "(\w+)" \{\n.*?^\}\n')
SLIPS = ("upper({})", "trimspace({})", '"${{{}}} "', 'replace({}, "[", "(")', '"fixed"', "tostring({})")


def before_migration(case, files):
    """A commit that nobody applied."""
    if case.spoil == MOVED and (case.form == UNWRITTEN or case.random.random() < 0.4):
        return _move_module(case, files, may_forget=False)
    if case.spoil == REFACTOR:
        return case.random.choice([_add_resource, _add_resource, _edit_input])(case, files)
    return _rename_block(case, files) if case.spoil == RENAME else files


def after_migration(case, old, new):
    """The commits of the migration."""
    if case.form == UNWRITTEN or case.spoil == NONE:
        return [new]
    if case.random.random() < 0.3:
        new = _rename_locals(case, old, new)
    if case.spoil == SLIP or case.random.random() < 0.5:
        new = _slip(case, new)
    if case.spoil == MOVED and not any(MOVED_SUFFIX in text for text in old.values()):
        new = _move_module(case, new, may_forget=True)
    return [_with_old_blocks(old, new), new] if case.spoil == COMMITS else [new]


def forget_block(case, resources):
    """Takes a block out of a stack's resources in state, as `state rm` does, or as if it was never applied."""
    blocks = [resource for resource in resources if resource["type"].startswith("template_")]
    if blocks:
        gone = case.random.choice(blocks)
        resources.remove(gone)
        case.story.append(f"state rm {gone['type']}.{gone['name']}")
        if case.random.random() < 0.5:
            case.story.append("no dependency names it")
            for instance in (instance for resource in resources for instance in resource["instances"]):
                kept = [name for name in instance.get("dependencies", []) if not name.endswith(f".{gone['name']}")]
                instance["dependencies"] = kept


def _code(files):
    return {path: text for path, text in files.items() if path.endswith("main.tf") and "examples/" not in path}


def _replace(files, pattern, replacement):
    return files | {path: re.sub(pattern, replacement, text) for path, text in _code(files).items()}


def _rename_block(case, files):
    names = re.findall(r'data "(template_\w+)" "(\w+)"', "".join(_code(files).values()))
    if not names:
        return files
    kind, name = case.random.choice(names)
    case.story.append(f"{name} is renamed")
    return _replace(files, rf'(\b{kind}(?:\.|" ")){name}\b', rf"\g<1>new_{name}")


def _add_resource(case, files):
    path = case.random.choice(sorted(_code(files)))
    case.story.append("a resource is added")
    return files | {path: f'{files[path]}\nresource "terraform_data" "{UNRELATED}" {{\n  input = 1\n}}\n'}


def _edit_input(case, files):
    paths = sorted(path for path in files if path.endswith((".tpl", ".conf")))
    if not paths:
        return _add_resource(case, files)
    path = case.random.choice(paths)
    case.story.append(f"{path} is edited")
    return files | {path: files[path] + "\n"}


def _move_module(case, files, *, may_forget):
    """A call gets another name, or its folder does."""
    calls = [(path, name) for path, text in _code(files).items() for name in re.findall(r'module "(mod\d+)"', text)]
    path, name = case.random.choice(calls)
    new = name + MOVED_SUFFIX
    if case.random.random() < 0.3:
        case.story.append(f"the folder {name} moves")
        files = _replace(files, f'"./{name}"', f'"./{new}"')
        return {path.replace(f"{name}/", f"{new}/"): text for path, text in files.items()}
    text = re.sub(rf'(module(?:\.| ")){name}\b', rf"\g<1>{new}", files[path])
    if may_forget and case.random.random() < 0.3:
        case.story.append(f"module.{name} is renamed without a moved block")
        case.has_slip = True
        return files | {path: text}
    case.story.append(f"module.{name} moves")
    return files | {path: f"{text}\nmoved {{\n  from = module.{name}\n  to   = module.{new}\n}}\n"}


def _rename_locals(case, old, new):
    """As in a migration by hand, nothing has the name of its block."""
    case.story.append("the locals have other names")
    for name in TEMPLATE_BLOCK.findall("".join(_code(old).values())):
        new = _replace(new, rf"(?m)(\blocal\.|^  (?!for_each)){name}\b(?!\.)", rf"\g<1>text_of_{name}")
    return new


def _slip(case, files):
    """Changes a text where it is rendered or where it is used, a template, or a variable's default."""
    places = [(path, node) for path, text in _code(files).items() for node in _values(HclFile(text, path))]
    templates = [(path, None) for path in files if path.endswith((".tpl", ".conf"))]
    if not places:
        return files
    path, node = case.random.choice(places + templates)
    text, case.has_slip = files[path], True
    if node is None:
        case.story.append(f"slip: {path} gets another line")
        return files | {path: text + "\n"}
    code = '"[3]"' if owner(node).name == "default" else case.random.choice(SLIPS).format(node.text)
    case.story.append(f"slip in {path}: {' '.join(code.split())[:120]}")
    return files | {path: text[: node.start] + code + text[node.end :]}


def _values(file):
    for attribute in (attribute for block in file.blocks for attribute in block.all_attributes()):
        is_text = attribute.name in ("input", "triggers_replace", "content", "value") or attribute.name.startswith(
            "arg"
        )
        if is_text or (attribute.name == "default" and attribute.value.text.startswith('"')):
            yield attribute.value
        else:
            calls = (node for node in attribute.value.walk() if isinstance(node, Call))
            yield from (call for call in calls if call.name in ("templatefile", "templatestring"))


def _with_old_blocks(old, new):
    """The first of two commits: everything reads the new text, and the blocks are still there."""
    kept = {}
    for path, text in _code(new).items():
        blocks = [found[0] for found in TEMPLATE_BLOCK.finditer(old.get(path, ""))]
        gone = [block for block in blocks if block.partition("\n")[0] not in text]
        kept[path] = "\n".join([re.sub(r"(?ms)^removed \{\n.*?^\}\n", "", text), *gone])
    return new | kept

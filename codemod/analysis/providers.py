"""Where a module declares a provider, and which versions of it may run."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

from codemod.analysis.compatibility.versions import Constraint
from codemod.analysis.module import Module
from codemod.analysis.remember import remembered
from codemod.archived import PROVIDER_NAME, PROVIDER_SOURCE, TEMPLATE_TYPES
from codemod.hcl.file import HclFile, encode
from codemod.hcl.nodes import Attribute, Block, Item, Node, Object
from codemod.hcl.scan import HclError
from codemod.hcl.template import constant, unwrap
from codemod.project.walk import may_declare_provider

_BLOCK_HEADER = re.compile(rf'(?:data|resource)\W+(?:{"|".join(TEMPLATE_TYPES)})\b|"template_\w+"\s*:')
DEEPEST_CALL = 20  # ends a circle of calls, which Terraform rejects


def is_template_block(block: Block, types: Collection[str] = TEMPLATE_TYPES) -> bool:
    return block.type in ("data", "resource") and len(block.labels) == 2 and block.labels[0] in types


def template_blocks(module: Module, types: Collection[str] = TEMPLATE_TYPES) -> list[Block]:
    """The provider's blocks in file order, those inside `check` blocks too."""
    found: list[Block] = []
    for file in module.files:
        if file.names_any(*types):
            for block in file.blocks:
                inner = block.blocks("data") if block.type == "check" else [block]
                found += [each for each in inner if is_template_block(each, types)]
    return found


def uses(module: Module) -> Iterator[tuple[Node, str]]:
    """What makes `init` fetch the provider, or a fork of it, for this module. A declaration alone is enough."""
    yield from ((block, ".".join(block.address)) for block in template_blocks(module))
    yield from ((block, "provider block") for block in configurations(module, PROVIDER_NAME))
    yield from ((entry, "requirement") for entry in requirements(module, PROVIDER_NAME))


def needs_archived(module: Module) -> bool:
    """Whether `init` fetches hashicorp/template for this module. A fork of it is another provider."""
    if not module.folder.mentions_provider:
        return False
    entries = (entry for block in requirement_blocks(module) for entry in block.attributes.values())
    sources = {entry.name: source_of(entry) for entry in entries}  # an override comes last, and holds
    if PROVIDER_SOURCE in sources.values():
        return True
    if PROVIDER_NAME in sources:
        return False
    chosen = (block.get("provider") for block in template_blocks(module))
    is_implied = any(node is None or name_and_alias(node)[0] == PROVIDER_NAME for node in chosen)
    return is_implied or bool(module.blocks("provider", PROVIDER_NAME))


def archived_uses(module: Module) -> list[tuple[Node, str]]:
    """As `uses`, but none for a module that is on a fork."""
    return list(uses(module)) if needs_archived(module) else []


def misspelt_uses(module: Module) -> Iterator[tuple[Node, str]]:
    """What else makes `init` fetch the provider: a type that it lacks, or its source in capitals under another name.

    No rule migrates these, and the quick look at a folder passes over them.
    """
    entries = {entry.name: entry for block in requirement_blocks(module) for entry in block.attributes.values()}
    known = {node for node, _ in archived_uses(module)}
    for entry in entries.values():
        if source_of(entry) == PROVIDER_SOURCE and entry not in known:
            yield entry, f"required_providers entry {entry.name}"
    blocks = (block for kind in ("resource", "data", "ephemeral") for block in module.blocks(kind))
    for block in (block for block in blocks if block.labels and block.mentions(PROVIDER_NAME) and block not in known):
        chosen = block.get("provider")
        name = name_and_alias(chosen)[0] if chosen else block.labels[0].partition("_")[0]
        if name == PROVIDER_NAME and name not in entries:
            yield block, ".".join(block.address)


def unreadable_uses(module: Module) -> Iterator[tuple[HclFile, HclError]]:
    """The errors in code that may hold a block or a declaration of the template provider."""
    for file in module.files_with("template"):
        is_suspect = file.names_any(*TEMPLATE_TYPES) or _may_hold_a_use(file.searchable)
        for start, end, error in file.damage if is_suspect else []:
            if _may_hold_a_use(file.searchable[start:end]):
                yield file, error
    for file in (*module.lock_files, *module.test_files):
        for start, end, error in file.damage if may_declare_provider(encode(file.searchable)) else []:
            if may_declare_provider(encode(file.searchable[start:end])):
                yield file, error


def _may_hold_a_use(text: str) -> bool:
    has_block = any(name in text for name in TEMPLATE_TYPES) and _BLOCK_HEADER.search(text)
    return bool(has_block) or may_declare_provider(text.encode(errors="replace"))


def requirement_blocks(module: Module) -> list[Block]:
    return [inner for block in module.blocks("terraform") for inner in block.blocks("required_providers")]


def field(entry: Attribute, name: str) -> Node | None:
    value = entry.value
    if isinstance(value, Object):
        return next((item.value for item in value.items if item.name == name), None)
    return value if name == "version" else None


def source_of(entry: Attribute) -> str:
    """The source address of a required_providers entry, such as "hashicorp/local", without a registry's host."""
    source = (constant(field(entry, "source")) or entry.name).lower()
    return "/".join(["hashicorp", *source.split("/")][-2:])


@remembered
def requirements(module: Module, provider: str) -> list[Attribute]:
    """The entries for a provider type, whatever their local name and whoever publishes it."""
    if not module.mentions("required_providers"):
        return []
    entries = (entry for block in requirement_blocks(module) for entry in block.attributes.values())
    return [entry for entry in entries if provider in entry.text and source_of(entry).endswith("/" + provider)]


@remembered
def local_names(module: Module, provider: str) -> set[str]:
    """What the module calls a provider. Its usual name counts unless it is given to another provider."""
    names = {entry.name for entry in requirements(module, provider)}
    blocks = requirement_blocks(module) if module.mentions("required_providers") else []
    return names if any(provider in block.attributes for block in blocks) else names | {provider}


def configurations(module: Module, provider: str) -> list[Block]:
    return [block for name in sorted(local_names(module, provider)) for block in module.blocks("provider", name)]


def lock_entries(module: Module, provider: str) -> list[Block]:
    files = (file for file in module.lock_files if f'/{provider}"' in file.text)
    return [block for file in files for block in file.blocks if "".join(block.labels).endswith("/" + provider)]


def archived_lock_entries(module: Module) -> list[Block]:
    return [entry for entry in lock_entries(module, PROVIDER_NAME) if entry.labels[0].endswith(f"/{PROVIDER_SOURCE}")]


@remembered
def constraint(module: Module, provider: str) -> Constraint:
    """What this module alone asks of a provider's version."""
    values = [field(entry, "version") for entry in requirements(module, provider)]
    values += [block.get("version") for block in configurations(module, provider) + lock_entries(module, provider)]
    of_units = [value for value in values if value and value.source.path in module.folder.laid_over]
    texts = [constant(value) or "" for value in values if value not in of_units]
    # Units run apart, so they may contradict each other. The oldest release is the one that limits a rewrite.
    for text in sorted({constant(value) or "" for value in of_units}, key=_numbers_in):
        if Constraint(",".join([*texts, text])).allows_between((0, 0, 0)):
            texts.append(text)
    return Constraint(",".join(texts))


def _numbers_in(text: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d{1,19}", text)]


def constraints_nearby(module: Module, provider: str) -> list[tuple[Module, Constraint]]:
    """What each module that runs together with this one asks. One release must suit them all."""
    return [found for root in module.roots for found in _constraints_under(root, provider)]


@remembered
def _constraints_under(module: Module, provider: str) -> list[tuple[Module, Constraint]]:
    return [(other, limit) for other in module.tree if (limit := constraint(other, provider)).clauses]


def name_and_alias(node: Node) -> tuple[str, str]:
    """The parts of a reference to a configuration, such as template.east, quoted or not."""
    name, _, alias = (constant(node) or unwrap(node).text).partition(".")
    return name.strip(), alias.strip()


def alias_of(configuration: Block) -> str:
    return constant(configuration.get("alias")) or ""


def hand_overs(module: Module, block: Block, provider: str) -> list[Item]:
    """The entries of a block's `providers` map that pass this provider on."""
    passed = block.get("providers")
    entries = passed.items if isinstance(passed, Object) else []
    return [item for item in entries if name_and_alias(item.value)[0] in local_names(module, provider)]


def serving(module: Module, provider: str, alias: str, depth: int = 0) -> Iterator[tuple[Module, Block]]:
    """The provider blocks that state records for a resource of this module: one for each way it is called."""
    own = [(module, block) for block in configurations(module, provider) if alias_of(block) == alias]
    if module.may_be_root:
        yield from own
    for call in module.callers if depth < DEEPEST_CALL else []:
        blocks = call.caller.definitions(call.block.address)
        entries = (item for block in blocks for item in hand_overs(call.caller, block, provider))
        if passed := [item.value for item in entries if name_and_alias(item.children[0])[1] == alias]:
            yield from serving(call.caller, provider, name_and_alias(passed[-1])[1], depth + 1)
        elif own:
            yield from own
        elif not alias:
            yield from serving(call.caller, provider, "", depth + 1)

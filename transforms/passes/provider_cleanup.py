"""The template provider's declarations go once nothing needs them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from codemod.analysis import providers
from codemod.analysis.downloaded import Downloaded, downloads_of
from codemod.analysis.files.generated import sign_of_generation
from codemod.analysis.module import Module
from codemod.analysis.state_holds import HOLD_COMMENT, held_by_state
from codemod.archived import PROVIDER_NAME, PROVIDER_SOURCE
from codemod.engine import items
from codemod.engine.changes import Changes
from codemod.engine.kinds import Batch, Pass
from codemod.hcl.nodes import Attribute, Block, Item, Node, Object
from codemod.results import DECLARATIONS, Declaration, Finding

_HELD = (
    "state may still refer to this provider block, and a plan would fail without it: "
    "run `codemod state --apply` for every state, then delete the block"
)


_NAMES_PROVIDER = re.compile(
    r"/template\b|provider-template|\btemplate provider|\btemplate_(?:file|dir|cloudinit)", re.I
)


class _Mention(NamedTuple):
    node: Node
    what: str
    user: Module | None  # the module that it serves; None for one that is not here
    call: str = ""  # for an entry of a `providers` map, the name of the module block


class Cleanup:
    """Compares the modules before and after their blocks were rewritten: the report points at the old lines."""

    def __init__(self, batch: Batch, changes: Changes) -> None:
        before, after, enabled = batch.before, batch.after, batch.options.runs(PASS.option)
        self.before, self.after, self.changes, self.enabled = before, after, changes, enabled
        self.scope = batch.scope
        self.modules = [m for m in after.modules.values() if m.folder.mentions_provider and not m.folder.errors]
        self.mentions = {module: list(_mentions(module)) for module in self.modules}
        self.held = held_by_state(before, after) if any(self.mentions.values()) else {}
        self.downloads = {m: downloads_of(m) for m in after.modules.values() if not m.folder.errors}

    def run(self) -> None:
        sharing: dict[Node, list[tuple[Module, _Mention]]] = {}
        for module, mentions in self.mentions.items():
            for old, mention in zip(_mentions(self.before.modules[module.path]), mentions, strict=True):
                sharing.setdefault(old.node, []).append((module, mention))
        for old_node, holders in sharing.items():
            self._settle(old_node, holders)

    def _settle(self, old: Node, holders: list[tuple[Module, _Mention]]) -> None:
        """Removes one declaration, or says why it stays. A linked file gives it several holders."""
        module, (node, what, _, _) = holders[0]
        path, line = old.source.path, old.source.line(old.start)
        is_writable = self.scope.may_write(path)
        users = {mention.user for _, mention in holders if mention.user}
        passing_on = [holder for holder, mention in holders if self._serves_remote_module(holder, mention)]
        is_needed = bool(passing_on or users & self._needing)
        unseen = self._only_explanation(module) if what == "lock entry" and not is_needed else None
        is_needed |= bool(unseen)
        stays = is_needed or bool(users & self._declaring or (what == "hand-over" and users & self._out_of_reach))
        removes = self.enabled and is_writable and not stays

        def report(cause: str, message: str) -> None:
            self.changes.findings.append(Finding(cause, "left", path, line, message))

        if is_writable and (fork := _fork_named(old, what, self.before.modules[module.path])):
            message = f"{fork} is a fork, so this does not need {PROVIDER_SOURCE}"
            self.changes.findings.append(Finding("T943.fork", "note", path, line, message))
        if removes:
            gone = _with_emptied_map(module, node)
            self.changes.remove(gone, with_comments=_comments_on_provider(gone))
        elif old in self.held and is_writable:
            assert isinstance(node, Block)
            if self.held[old].is_new and HOLD_COMMENT not in node.text and not path.endswith(".json"):
                self.changes.append(node, HOLD_COMMENT)
            if self.enabled:
                report("T204.provider-in-state", _HELD)
        elif unseen and is_writable:
            report(
                "T207.lock-entry",
                f"no code here needs this lock file entry, but a module that is not downloaded may: {unseen}",
            )
        elif is_writable and (sign := sign_of_generation(node.source)):
            report("T206.generated-file", f"this {DECLARATIONS[what]} is not removed: the file {sign}")
        elif any(self.scope.includes(holder.path) for holder in passing_on):
            is_unit = all(holder.folder.lacks_its_module for holder in passing_on)
            if is_unit:
                report(
                    "T203.provider-passed", "a Terragrunt unit runs a remote module, which may still need the provider"
                )
            else:
                report("T203.provider-passed", "the provider is passed to a remote module, which may still need it")
        elif self.enabled and not (is_needed or is_writable or self.scope.is_ignored(path)):
            message = f"this {DECLARATIONS[what]} is no longer needed"
            self.changes.findings.append(Finding("T908.declaration", "note", path, line, message))
        if is_writable:
            self.changes.declarations.append(Declaration(path, line, what, removes))

    def _only_explanation(self, module: Module) -> str | None:
        """The calls of remote modules that were not inspected, if no code here put the provider into the lock file."""
        root = self.before.modules[module.path]
        if any(member.folder.mentions_provider and any(providers.uses(member)) for member in root.tree):
            return None
        from codemod.analysis import uninspected

        calls = [call.address for call in uninspected.under(root)]
        return f"{calls[0]} and {len(calls) - 1} more" if len(calls) > 1 else next(iter(calls), None)

    @cached_property
    def _needing(self) -> set[Module]:
        """The modules that cannot do without the provider."""
        return self._with_dependents(filter(self._uses_provider, self.after.modules.values()))

    @cached_property
    def _out_of_reach(self) -> set[Module]:
        """The modules with a declaration that may not be removed. They may need to be passed the provider."""
        return {module for module in self.modules if not all(map(self._may_remove, self._own(module)))}

    @cached_property
    def _declaring(self) -> set[Module]:
        """The modules that must go on declaring the provider, because of a file that may not be written."""
        found = [call.caller for module in self._out_of_reach for call in module.callers]
        for mention in (mention for mentions in self.mentions.values() for mention in mentions):
            if mention.call and mention.user and not self._may_remove(mention.node):
                # Under its usual name the provider is understood without a declaration.
                if providers.name_and_alias(mention.node.children[0])[0] != PROVIDER_NAME:
                    found.append(mention.user)
        return self._with_dependents(found)

    def _may_remove(self, node: Node) -> bool:
        return self.scope.may_write(node.source.path)

    def _own(self, module: Module) -> list[Node]:
        mentions = self.mentions.get(module, [])
        return [mention.node for mention in mentions if mention.what in ("requirement", "configuration")]

    def _with_dependents(self, modules: Iterable[Module]) -> set[Module]:
        """These modules, their callers, and those that share a declaration with them."""
        found, stack = set[Module](), list(modules)
        while stack:
            if (module := stack.pop()) not in found:
                found.add(module)
                stack += [call.caller for call in module.callers]
                files = module.files if module.folder.errors else [node.source for node in self._own(module)]
                stack += [other for file in files for other in self.after.modules_holding(file)]
        return found

    def _uses_provider(self, module: Module) -> bool:
        if module.folder.errors or any(download.needs_provider for download in self.downloads[module]):
            return True
        if not module.folder.mentions_provider:
            return False
        files = [file for file in module.files if "template_" in file.searchable]
        return (
            bool(providers.template_blocks(module))
            or any("template_" in file.searchable[part.start : part.end] for file in files for part in file.damage)
            or any(_is_of_namesake(block) for file in files for block in file.blocks)
            or any(sign_of_generation(node.source) for node in self._own(module))
            or any(hold.module == module.path for hold in self.held.values())
            or any(self._serves_remote_module(module, mention) for mention in self.mentions[module])
        )

    def _serves_remote_module(self, module: Module, mention: _Mention) -> bool:
        """Whether a declaration gives the provider to a remote module that no download shows to be free of it."""
        if not mention.user:
            copies = list(self._downloads_under(module, mention.call))
        elif module.folder.lacks_its_module:
            copies = self.downloads[module] if any(not copy.key for copy in self.downloads[module]) else []
        else:
            return False
        return not copies or any(copy.needs_provider for copy in copies)

    def _downloads_under(self, module: Module, key: str) -> Iterator[Downloaded]:
        yield from (found for found in self.downloads.get(module, []) if f"{found.key}.".startswith(f"{key}."))
        for call in module.callers if key.count(".") < providers.DEEPEST_CALL else []:
            yield from self._downloads_under(call.caller, f"{call.block.labels[0]}.{key}")


def _is_of_namesake(block: Block) -> bool:
    """Whether a block has a type that only another publisher's provider named template can have."""
    return block.type in ("resource", "data") and "".join(block.labels).startswith("template_")


def _comments_on_provider(node: Node) -> list[Node]:
    """The comments above a declaration that name the provider. They would otherwise seem to describe the next item."""
    lines = items.comments_above(node)
    return lines if lines and _NAMES_PROVIDER.search(lines[-1].text) else []


def _with_emptied_map(module: Module, node: Node) -> Node:
    """The node to remove: an entry of a `providers` map, or the whole argument if it passes nothing else."""
    if isinstance(node, Item) and isinstance(passed := node.parent, Object) and passed.parent:
        block = passed.parent.parent
        if isinstance(block, Block) and providers.hand_overs(module, block, PROVIDER_NAME) == passed.items:
            return passed.parent
    return node


def _locked_source(entry: Block) -> str:
    return "/".join(entry.labels[0].lower().split("/")[-2:])


def _fork_named(node: Node, what: str, module: Module) -> str:
    """The source in a lock entry of a fork, or in a requirement with which a module needs only the fork."""
    if isinstance(node, Block) and what == "lock entry":
        return "" if (source := _locked_source(node)) == PROVIDER_SOURCE else source
    return providers.source_of(node) if isinstance(node, Attribute) and not providers.needs_archived(module) else ""


def _lock_entries(module: Module) -> Iterator[Block]:
    """The lock file entries of the provider.

    A fork's entry is ours to remove only if code here declares that fork, and no remote module could use it.
    """
    for block in providers.lock_entries(module, PROVIDER_NAME):
        source = _locked_source(block)
        entries = (entry for member in module.tree for entry in providers.requirements(member, PROVIDER_NAME))
        if source == PROVIDER_SOURCE or (
            source in map(providers.source_of, entries) and not any(m.folder.may_call_remote for m in module.tree)
        ):
            yield block


def _mentions(module: Module) -> Iterator[_Mention]:
    yield from (_Mention(entry, "requirement", module) for entry in providers.requirements(module, PROVIDER_NAME))
    yield from (_Mention(block, "configuration", module) for block in providers.configurations(module, PROVIDER_NAME))
    yield from (_Mention(block, "lock entry", module) for block in _lock_entries(module))
    for block in module.blocks("module") if module.mentions("providers") else []:
        if "providers" in block.text and block.labels and (call := module.call(block.labels[0])):
            entries = providers.hand_overs(module, block, PROVIDER_NAME)
            yield from (_Mention(item, "hand-over", call.target, block.labels[0]) for item in entries)
    for block in (block for file in module.test_files for block in file.blocks):
        if block.type in ("provider", "mock_provider"):
            if "".join(block.labels) in providers.local_names(module, PROVIDER_NAME):
                yield _Mention(block, "configuration", module)
        else:
            yield from (
                _Mention(item, "hand-over", module) for item in providers.hand_overs(module, block, PROVIDER_NAME)
            )


PASS = Pass(lambda batch, changes: Cleanup(batch, changes).run(), option="provider-cleanup")

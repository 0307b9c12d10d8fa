"""The template provider's declarations go once nothing needs them, and its successors are declared."""

from __future__ import annotations

from collections.abc import Iterator

from codemod.hcl.nodes import Attribute, Block, Item, Node, Object, Ref
from codemod.hcl.template import constant, unwrap
from codemod.redact import without_credentials
from codemod.results import Declaration, Finding
from codemod.rewrite.changes import Changes
from codemod.rewrite.draft import Draft
from codemod.terraform import providers
from codemod.terraform.module import Module, is_override
from codemod.terraform.workspace import Workspace

# file_permission came in local 1.4; cloudinit 2.3.0 and 2.3.1 reject empty parts.
_VERSIONS = {"local": ">= 1.4", "cloudinit": ">= 2.3.2"}


def declare_successors(workspace: Workspace, drafts: list[Draft], changes: Changes) -> None:
    for path, name in dict.fromkeys((draft.module.path, draft.provider) for draft in drafts if draft.provider):
        module = workspace.modules[path]
        blocks = [block for block in providers.requirement_blocks(module) if not is_override(block)]
        if not blocks or any(name in block.attributes for block in providers.requirement_blocks(module)):
            continue
        is_pinned = any(
            providers.constraint(other, name).clauses for other in workspace.modules.values() if not other.folder.errors
        )
        entries = blocks[0].attributes.values()
        if entries and not any(isinstance(entry.value, Object) for entry in entries):
            code = f'{name} = "{">= 1.0" if is_pinned and name == "cloudinit" else _VERSIONS[name]}"'
        elif is_pinned and name == "cloudinit":
            code = f'{name} = {{\n  source = "hashicorp/{name}"\n}}'
        else:
            code = f'{name} = {{\n  source  = "hashicorp/{name}"\n  version = "{_VERSIONS[name]}"\n}}'
        changes.append(blocks[0], code)


class Cleanup:
    """Compares the modules before and after their blocks were rewritten: the report points at the old lines."""

    def __init__(self, before: Workspace, after: Workspace, changes: Changes, *, enabled: bool) -> None:
        self.before, self.after, self.changes, self.enabled = before, after, changes, enabled
        self._needs: dict[Module, bool] = {}

    def run(self) -> None:
        seen: set[Node] = set()
        for path, module in self.after.modules.items():
            if not module.folder.mentions_provider or module.folder.errors:
                continue
            pairs = zip(_declarations(self.before.modules[path]), _declarations(module), strict=True)
            for (old, _, _), (node, what, user) in pairs:
                if node not in seen:
                    seen.add(node)
                    self._settle(module, old, node, what, user)
            if self.after.repository.in_scope(path):
                self._report_downloads(module)

    def _settle(self, module: Module, old: Node, node: Node, what: str, user: Module | None) -> None:
        repository, path, line = self.after.repository, old.source.path, old.source.line(old.start)
        users = [user] if user not in (module, None) else [module, *self.after.sharers(node.source)]
        is_needed = user is None or any(self._needs_provider(other) for other in users if other)
        removes = self.enabled and not is_needed and repository.may_write(path)
        if removes:
            is_last_entry = isinstance(node.parent, Object) and all(
                _passes_template(module, i) for i in node.parent.items
            )
            self.changes.remove(node.parent.parent if is_last_entry and node.parent and node.parent.parent else node)
        elif self.enabled and not is_needed and not repository.is_ignored(path):
            self.changes.findings.append(Finding("T908", "note", path, line, f"this {what} of the provider can go"))
        elif user is None and repository.in_scope(module.path):
            message = "the provider is passed to a module from elsewhere, which may still need it"
            self.changes.findings.append(Finding("T203", "left", path, line, message))
        if repository.may_write(path):
            self.changes.declarations.append(Declaration(path, line, what, removes))

    def _report_downloads(self, module: Module) -> None:
        for key, source in providers.downloaded_users(module.path):
            blocks = self.before.modules[module.path].blocks("module", key.partition(".")[0])
            path, line = (blocks[0].source.path, blocks[0].source.line(blocks[0].start)) if blocks else (module.path, 0)
            message = f"the downloaded module {without_credentials(source)} still uses the provider"
            self.changes.findings.append(
                Finding("T203", "left", path, line, message, "module." + ".module.".join(key.split(".")))
            )

    def _needs_provider(self, module: Module) -> bool:
        if module not in self._needs:
            self._needs[module] = False
            self._needs[module] = bool(module.folder.errors) or self._uses_provider(module)
        return self._needs[module]

    def _uses_provider(self, module: Module) -> bool:
        if module.folder.mentions_provider:
            damaged = (
                file.searchable[d.start : d.end]
                for file in module.files
                if "template_" in file.searchable
                for d in file.damage
            )
            if providers.template_blocks(module) or any("template_" in text for text in damaged):
                return True
            if any(user is None for _, _, user in _declarations(module)):
                return True
        called = (self.after.modules[path] for path in module.folder.calls if path != module.path)
        if any(self._needs_provider(other) and module in {c.caller for c in other.callers} for other in called):
            return True
        return any(providers.downloaded_users(module.path))


def _passes_template(module: Module, item: Item) -> bool:
    value = unwrap(item.value)
    name = value.root if isinstance(value, Ref) else (constant(value) or "").partition(".")[0]
    return name in providers.local_names(module, "template")


def _declarations(module: Module) -> Iterator[tuple[Node, str, Module | None]]:
    """Each declaration, what it is, and the module that it serves: None for one that is not here."""
    yield from ((entry, "requirement", module) for entry in providers.requirements(module, "template"))
    yield from ((block, "configuration", module) for block in providers.configurations(module, "template"))
    yield from ((block, "lock entry", module) for block in providers.lock_entries(module, "template"))
    holders: list[tuple[Block, Module | None]] = []
    for block in module.blocks("module") if module.mentions("providers") else []:
        if "providers" in block.text and (call := module.call(block.labels[0])):
            holders.append((block, call.target))
    for block in (block for file in module.test_files for block in file.blocks):
        if block.type in ("provider", "mock_provider") and block.labels == ("template",):
            yield block, "configuration", module
        holders.append((block, module))
    for block, user in holders:
        passed = block.attributes.get("providers")
        entries = passed.value.items if isinstance(passed, Attribute) and isinstance(passed.value, Object) else []
        yield from ((item, "hand-over", user) for item in entries if _passes_template(module, item))

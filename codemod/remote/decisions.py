"""--raise-pins and --vendor: decides what happens to each call of a remote module, and plans the edits."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from glob import escape, glob

from codemod.hcl.file import decode
from codemod.hcl.scan import HclError
from codemod.project.confinement import may_read
from codemod.project.files import LOCK_FILE, UNIT_FILE, common_folder, is_within, read_bytes, relative, up_from
from codemod.project.terragrunt.values import choices_of
from codemod.remote.calls import NotRead
from codemod.remote.lock_entries import needed_entries
from codemod.remote.pins import Move, redirected, rewritten
from codemod.remote.sites import CallKey, Site, fetched
from codemod.remote.upstream import Upstream
from codemod.remote.vendor.copies import Copies, Home, copy_of, local_path, to_copy
from codemod.remote.vendor.module_path import changed_by_copying
from codemod.remote.vendor.package_files import Caller
from codemod.results import FileChange, Finding, RemoteOutcome

PATH_CHANGES = "T209.module-path"


class _Left(Exception):
    """A call stays as it is. The message is a clause."""

    cause = "T203.uses-provider"


class _WouldChange(_Left):
    cause = PATH_CHANGES


class Decisions:
    """A pin is raised where it can be, and the rest are copied, as far as the options ask for each."""

    def __init__(self, sites: Sequence[Site], upstream: Upstream, refused: Mapping[CallKey, str]) -> None:
        """`refused` says of some calls why a copy would change a resource."""
        self._upstream, self._copies, self._refused = upstream, Copies(), refused
        self.copied: dict[CallKey, list[str]] = {}  # the folders of the modules that each call now leads to
        self._edited: dict[str, FileChange] = {}
        self.outcomes: list[RemoteOutcome] = []
        self.notes: list[Finding] = []
        self.reasons: dict[CallKey, tuple[str, str]] = {}  # why a call stays: the cause and a clause
        self._trees = sorted({tree for site in sites for tree in site.scope.trees})
        sharing: dict[tuple[str, int, str], dict[str, Site]] = {}
        for site in sorted(sites, key=lambda site: site.is_asked_for):  # each plan has seen it, and at most one asks
            sharing.setdefault(site.place, {})[site.call.caller] = site
        wanted = [list(same.values()) for same in sharing.values() if any(s.is_asked_for for s in same.values())]
        read = iter(fetched([site for same in wanted for site in same], upstream))
        for same in wanted:
            self._decide(sorted((next(read) for _ in same), key=lambda site: not site.is_asked_for))

    @property
    def changes(self) -> list[FileChange]:
        return [*self._edited.values(), *self._copies.changes()]

    def _decide(self, sites: Sequence[Site]) -> None:
        """`sites` share the text of their call."""
        if not any(site.users for site in sites):
            return
        options, problems = sites[0].options, list[_Left]()
        for is_wanted, attempt in ((options.raise_pins, self._raise), (options.vendor, self._vendor)):
            try:
                if is_wanted:
                    attempt(sites)
                    return
            except _Left as problem:
                problems.append(problem)
        reason = problems[-1].cause, "; ".join(dict.fromkeys(map(str, problems)))
        self.reasons |= {site.key: reason for site in sites}

    def _check_editable(self, sites: Sequence[Site], paths: Sequence[str]) -> None:
        first = sites[0]
        if not all(map(first.scope.may_write, paths)):
            raise _Left("its call is in a file that is ignored or outside the given paths")
        if len({(site.call.target.package, site.call.target.pin) for site in sites}) > 1:
            raise _Left("its source is shared with other modules, so change it by hand")
        if first.unit and first.unit.source and len(choices_of(first.unit.source.value)) > 1:
            raise _Left("its source depends on the environment, so change it by hand")

    def _content(self, path: str) -> bytes:
        return (self._edited[path].new or b"") if path in self._edited else read_bytes(path)

    def _edit(self, path: str, content: bytes) -> None:
        self._edited[path] = FileChange(path, read_bytes(path), content)

    def _raise(self, sites: Sequence[Site]) -> None:
        call, upstream = sites[0].call, self._upstream
        upgrade = upstream.upgrade(*(site.call for site in sites), installed=sites[0].modules[0].version)
        if not upgrade.can_be_raised:
            raise _Left(upgrade.sentence)
        self._check_editable(sites, [call.path])
        move = Move(call.caller, call.address, call.path, call.target.pin, upgrade.pin)
        if not move.old:
            raise _Left(f"{upgrade.release} is free of it and the call allows that: run `terraform init -upgrade`")
        if (content := rewritten(self._content(call.path), move, _top_of(sites[0]))) is None:
            raise _Left(f"{upgrade.release} is free of it, but the pin is computed, so raise it by hand")
        self._edit(call.path, content)
        for site in sites:
            before, after = upstream.needs(site.call), upstream.needs(site.call, upgrade.pin)
            entries = needed_entries(before, after, _lock_files(site))
            self.outcomes.append(site.outcome("raised")._replace(new=upgrade.pin, lock_entries=tuple(entries)))
            locks = f"The lock file needs {'; '.join(entries)}" if entries else "It needs no new lock file entry"
            self._note(
                site, "T941.new-release", f"moves from {move.old} to {move.new}, which is free of the provider. {locks}"
            )
            if upstream.loses_template_dir(site.call, upgrade.pin):
                self._note(
                    site, "T404.new-release", "the new release drops a template_dir, and has no `removed` block for it"
                )

    def _vendor(self, sites: Sequence[Site]) -> None:
        first, call = sites[0], sites[0].call
        blocks = first.caller.blocks("module", call.name) if first.caller else []
        paths = list(dict.fromkeys(block.source.path for block in blocks)) or [call.path]
        self._check_editable(sites, paths)
        for site in sites:
            if site.key in self._refused:
                raise _WouldChange(self._refused[site.key])
            _check_copy_is_the_same(site)
        if len({(site.call.target.folder, _climb(site)) for site in sites}) > 1:
            raise _Left("modules in different places share its call, so no one path suits them all")
        try:
            copied = to_copy(first.modules)
            code = [block.text for block in blocks] or _code_of_units(sites)
            caller = Caller("\n".join(code), "" if first.caller else copied[0].folder)
            places = self._copies.add(copied, self._home(sites), caller)
        except NotRead as problem:
            raise _Left(f"it cannot be copied: {problem}") from None
        folder = copy_of(copied[0], places)
        source = local_path(folder, call.caller) if first.caller else _unit_source(first, folder, places)
        for path in paths:
            self._edit(path, redirected(self._content(path), path, call.name, source))
        for site in sites:
            self.copied[site.key] = [copy_of(module, places) for module in copied]
            self.outcomes.append(site.outcome("vendored")._replace(new=relative(folder, _top_of(site))))
            copies = ", ".join(relative(copy, _top_of(site)) for copy in dict.fromkeys(places.values()))
            self._note(site, "T942.vendored", f"{site.modules[0].label} is copied to {copies}")

    def _home(self, sites: Sequence[Site]) -> Home:
        """As high as the given paths go, so that one copy serves all, and as low as the call can reach."""
        top, callers = _top_of(sites[0]), [site.call.caller for site in sites]
        around = common_folder([*callers, *(tree for tree in self._trees if is_within(tree, top))])
        limits = [limit for site in sites for limit in _limits(site) if all(is_within(c, limit) for c in callers)]
        reach = max([top, *limits], key=len)
        has_units = any(not site.caller or any(m.folder.units for m in site.caller.lineage) for site in sites)
        return Home(max(reach, around, key=len), reach, has_units)

    def _note(self, site: Site, cause: str, message: str) -> None:
        self.notes.append(Finding(cause, "note", site.call.path, site.call.line, message, site.call.address))


def _top_of(site: Site) -> str:
    return site.scope.repository.top_of(site.call.caller)


def _climb(site: Site) -> str:
    """The way from the caller to the top. A unit's source can start at the top."""
    return relative(_top_of(site), site.call.caller) if site.caller else ""


def _check_copy_is_the_same(site: Site) -> None:
    if site.call.target.kind == "other" and not site.call.target.package.partition("/")[0]:
        raise _Left("its source is a folder or a file on this machine, so migrate it there")
    if site.unit and glob(
        os.path.join(escape(site.unit.folder), ".terragrunt-cache", "**", "*.tfstate"), recursive=True
    ):
        raise _Left("its state is in .terragrunt-cache, where Terragrunt would not find it under another source")
    if site.options.accepts(PATH_CHANGES):
        return
    try:
        modules = [module for module in to_copy(site.modules) if module.needs_provider is not None]
        if change := changed_by_copying(site.caller, site.modules, modules):
            raise _WouldChange(f"a copy has another path, and {change}")
    except (OSError, HclError, RecursionError, ValueError):
        raise _WouldChange("a copy has another path, and code that may read path.module does not parse") from None


def _code_of_units(sites: Sequence[Site]) -> list[str]:
    """With the files that they lay over the module, and those that they may include."""
    paths = {site.call.path for site in sites}
    for site, unit in ((site, site.unit) for site in sites if site.unit):
        above = (folder for folder in up_from(unit.folder) if is_within(folder, _top_of(site)))
        patterns = [os.path.join(escape(folder), "*.hcl") for folder in above]
        patterns.append(os.path.join(escape(unit.folder), "*.tf*"))
        paths.update(unit.site.read, (path for pattern in patterns for path in glob(pattern) if ".tfstate" not in path))
    return [decode(read_bytes(path)) for path in sorted(paths) if os.path.isfile(path) and may_read(path)]


def _limits(site: Site) -> Iterator[str]:
    """The folders that are copied or uploaded on their own before Terraform runs the caller."""
    for module in site.caller.lineage if site.caller else []:
        for unit in module.folder.units:
            written = unit.source.value if unit.source and unit.module else None
            inner = str(written).partition("?")[0].removeprefix("file://").partition("//")[2] if written else ""
            steps = [step for step in inner.split("/") if step not in ("", ".")]
            yield os.path.normpath(os.path.join(module.path, *(".." for _ in steps)))
        settings = (
            inner for block in module.blocks("terraform") for inner in block.blocks("cloud") + block.blocks("backend")
        )
        is_uploaded = any(inner.type == "cloud" or inner.labels == ("remote",) for inner in settings)
        if is_uploaded and all(is_within(member.path, module.path) for member in module.tree):
            yield module.path


def _unit_source(site: Site, folder: str, places: dict[str, str]) -> str:
    """Terragrunt copies what is before the `//`, so that must hold each copy that the module calls."""
    assert site.unit
    around, top = common_folder(places.values()), _top_of(site)
    is_own = site.call.path == os.path.join(site.unit.site.folder, UNIT_FILE)
    start = local_path(around, site.call.caller) if is_own else f"${{get_repo_root()}}/{relative(around, top)}"
    return f"{start}//{relative(folder, around)}"


def _lock_files(site: Site) -> list[str]:
    roots = site.caller.roots if site.caller else []
    folders = {site.call.caller, *(root.path for root in roots), *(u.folder for r in roots for u in r.folder.units)}
    return sorted(filter(os.path.isfile, (os.path.join(folder, LOCK_FILE) for folder in folders)))

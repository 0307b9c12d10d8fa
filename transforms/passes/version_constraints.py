"""required_version rises to what the new code needs, and fits --terraform-version where that is given."""

from __future__ import annotations

from typing import NamedTuple

from codemod.analysis.compatibility import version_limits, versions
from codemod.analysis.compatibility.settings_file import settings_file
from codemod.analysis.compatibility.versions import Clause, Constraint, Version, show
from codemod.analysis.module import Module, is_override
from codemod.engine.changes import Changes
from codemod.engine.edits import Edit
from codemod.engine.kinds import Batch, Pass
from codemod.hcl.nodes import Attribute
from codemod.hcl.template import constant
from codemod.results import Finding

_NONE: Version = (0, 0, 0)


class _Need(NamedTuple):
    minimum: Version
    module: Module
    path: str  # of the file that holds the block


def raise_required_versions(batch: Batch, changes: Changes) -> None:
    workspace, options = batch.after, batch.options
    needs = [_Need(fix.minimum_version(c.module), c.module, c.target.block.source.path) for _, c, fix in batch.rewrites]
    migrated = dict.fromkeys(need.module for need in needs)
    stated = versions.stated_range(options.terraform_version) if options.terraform_version else None
    needed: dict[tuple[str, int], Version] = {}  # by file and position: a file that modules share must suit them all
    raised: list[Module] = []  # root modules whose required_version chooses the release
    highest = sorted((need for need in needs if need.minimum >= versions.REMOVED), key=lambda need: need.minimum)
    by_module: dict[Module, list[_Need]] = {}
    for need in highest:
        by_module.setdefault(need.module, []).append(need)
    for old, own in by_module.items():
        _raise(batch, workspace.modules[old.path], own, needed, changes)
        for root in version_limits.roots_on_min_required(old, own[-1].minimum):
            _need_in(versions.required_versions(workspace.modules[root.path])[0], own[-1].minimum, needed)
            raised.append(root)
    roots = dict.fromkeys(root for module in migrated if stated for root in module.roots)
    members = dict.fromkeys([*migrated, *raised, *(member for root in roots for member in root.tree)])
    for old in members if needed or stated else []:
        module = workspace.modules[old.path]
        for was, now in zip(versions.required_versions(old), versions.required_versions(module), strict=True):
            text = constant(now.value) or ""
            fitted = _fit(Constraint(text), needed.get((now.source.path, now.start), _NONE), stated)
            if fitted is None:
                continue
            line = was.source.line(was.start)
            if now.source.path in {path for path, _ in needed} or batch.scope.may_write(now.source.path):
                changes.edits.append(Edit.replacing(now.value, f'"{fitted}"'))
                changes.findings.append(
                    Finding(
                        "T901.required-version",
                        "note",
                        was.source.path,
                        line,
                        f'required_version becomes "{fitted}", from "{text}"',
                    )
                )
            else:
                changes.findings.append(
                    Finding(
                        "T908.required-version",
                        "note",
                        was.source.path,
                        line,
                        f'required_version must become "{fitted}"',
                    )
                )


def _need_in(setting: Attribute, minimum: Version, needed: dict[tuple[str, int], Version]) -> None:
    key = setting.source.path, setting.start
    needed[key] = max(minimum, needed.get(key, _NONE))


def _files_by_engine(module: Module) -> list[set[str]]:
    """The real paths that Terraform reads, and those that OpenTofu reads: a .tofu file hides its .tf twin."""
    files = module.folder.files
    own = {name for name in files if name.endswith((".tofu", ".tofu.json"))}
    hidden = {".tf".join(name.rsplit(".tofu", 1)) for name in own}
    return [{path for name, path in files.items() if name not in unread} for unread in (own, hidden)]


def _raise(
    batch: Batch, module: Module, needs: list[_Need], needed: dict[tuple[str, int], Version], changes: Changes
) -> None:
    """Each engine must find the minimum in a file that it reads. The last need has the highest."""
    settings, views = versions.required_versions(module), _files_by_engine(module)
    added: dict[str, Version] = {}
    read = [([d for d in needs if d.path in view or d.path in module.folder.laid_over], view) for view in views]
    wanted = [(own[-1], view) for own, view in read if own]
    for need, files in sorted(wanted, key=lambda pair: pair[0].minimum, reverse=True):
        view = {path for path in files if path == need.path or path not in module.folder.overwritten}
        seen = [item for item in settings if item.source.path in view]
        texts = [constant(item.value) or "" for item in seen]
        texts += [f">= {show(minimum)}" for path, minimum in added.items() if path in view]
        if Constraint(",".join(texts)).guarantees(need.minimum):
            continue
        if seen:
            _need_in(seen[0], need.minimum, needed)
        else:
            added[_add_setting(batch, module, need, view, changes)] = need.minimum


def _add_setting(batch: Batch, module: Module, need: _Need, view: set[str], changes: Changes) -> str:
    """Returns the path of the file that gets it."""
    workspace, path, text = module.workspace, need.path, f'">= {show(need.minimum)}"'
    for block in module.blocks("terraform"):
        is_own = len(workspace.modules_holding(block.source)) == 1 and batch.scope.may_write(block.source.path)
        is_own = is_own and block.source.path not in module.folder.laid_over
        if is_own and block.source.path in view and not is_override(block):
            changes.prepend(block, f"required_version = {text}")
            path = block.source.path
            break
    else:
        file = workspace.file(path)
        if path in module.folder.laid_over or all(path in read for read in _files_by_engine(module)):
            file = settings_file(module, batch.scope, file)  # a minimum for one engine stays in that engine's file
        changes.add_settings(file, f"required_version = {text}")
        path = file.path
    changes.findings.append(
        Finding("T901.required-version", "note", path, 1, f"required_version becomes {text}, and was not set")
    )
    return path


def _fit(constraint: Constraint, minimum: Version, stated: tuple[Version, Version] | None) -> str | None:
    """The constraint with as little changed as makes it guarantee the minimum and allow the stated version."""
    clauses = constraint.clauses
    unfit = [clause for clause in clauses if stated and not Constraint(clause.text).allows_between(*stated)]
    if not unfit and constraint.guarantees(minimum):
        return None
    texts = [clause.text for clause in clauses if clause not in unfit]
    lower = [clause.version for clause in unfit if clause.operator in ("=", "~>", ">=", ">")]
    minimum = max(minimum, min(max([*lower, versions.FUNCTIONS]), stated[0]) if lower and stated else _NONE)
    if Constraint(",".join(texts)).guarantees(minimum):
        return ", ".join(texts) or f">= {show(stated[0] if stated else minimum)}"
    kept = [clause for clause in clauses if clause not in unfit and not _is_outdated(clause, minimum)]
    is_pessimistic = any(c.operator == "~>" and c.digits == 2 and c not in unfit for c in clauses) and not minimum[2]
    return ", ".join([f"{'~>' if is_pessimistic else '>='} {show(minimum)}", *(clause.text for clause in kept)])


def _is_outdated(clause: Clause, minimum: Version) -> bool:
    return clause.version < minimum and (
        clause.operator in (">=", ">", "!=") or (clause.operator == "~>" and clause.digits < 3)
    )


PASS = Pass(raise_required_versions)

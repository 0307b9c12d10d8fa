"""required_version rises to what the new code needs, and fits --terraform-version where that is given."""

from __future__ import annotations

import re

from codemod.edits import Edit
from codemod.hcl.template import constant
from codemod.options import Options
from codemod.results import Finding
from codemod.rewrite.changes import Changes
from codemod.rewrite.draft import Draft
from codemod.terraform import versions
from codemod.terraform.module import Module, is_override
from codemod.terraform.versions import Clause, Constraint, Version, show
from codemod.terraform.workspace import Workspace

_ONLY_0_11 = re.compile(r'\n[ \t]+(?:(?:tags|triggers|keepers|default)[ \t]*\{|type[ \t]*=[ \t]*"(?:list|map)")')
_NONE: Version = (0, 0, 0)


def raise_floors(workspace: Workspace, drafts: list[Draft], options: Options, changes: Changes) -> None:
    floors: dict[Module, tuple[Version, Draft]] = {}
    for draft in sorted(drafts, key=lambda draft: draft.floor):
        floors[draft.module] = draft.floor if draft.floor >= versions.REMOVED else _NONE, draft
    stated = versions.stated_range(options.terraform_version) if options.terraform_version else None
    needed: dict[tuple[str, int], Version] = {}  # a file that modules share must suit them all
    for old, (floor, draft) in floors.items():
        _note_old_syntax(old, changes)
        if floor > _NONE and not versions.required(old).guarantees(floor):
            _raise(workspace.modules[old.path], floor, draft, needed, changes)
    roots = dict.fromkeys(root for module in floors if stated for root in module.roots)
    members = dict.fromkeys([*floors, *(member for root in roots for member in root.tree)])
    for old in members if needed or stated else []:
        module = workspace.modules[old.path]
        for index, (was, now) in enumerate(
            zip(versions.required_versions(old), versions.required_versions(module), strict=True)
        ):
            text = constant(now.value) or ""
            fitted = _fit(Constraint(text), needed.get((now.source.path, index), _NONE), stated)
            if fitted is None:
                continue
            line = was.source.line(was.start)
            if now.source.path in {path for path, _ in needed} or workspace.repository.may_write(now.source.path):
                changes.edits.append(Edit.replacing(now.value, f'"{fitted}"'))
                changes.findings.append(
                    Finding(
                        "T901", "note", was.source.path, line, f'required_version becomes "{fitted}", from "{text}"'
                    )
                )
            else:
                changes.findings.append(
                    Finding("T908", "note", was.source.path, line, f'required_version must become "{fitted}"')
                )
    for pin in dict.fromkeys(pin for module in floors if stated for pin in versions.version_file_pins(module)):
        if stated and not Constraint(pin.text).allows_between(*stated):
            changes.findings.append(
                Finding(
                    "T908", "note", pin.path, pin.line, f"still selects {pin.text}, not {options.terraform_version}"
                )
            )


def _raise(
    module: Module, floor: Version, draft: Draft, needed: dict[tuple[str, int], Version], changes: Changes
) -> None:
    if existing := versions.required_versions(module):
        key = existing[0].source.path, 0
        needed[key] = max(floor, needed.get(key, _NONE))
        return
    code = f'required_version = ">= {show(floor)}"'
    workspace, path = module.workspace, draft.target.block.source.path
    for block in module.blocks("terraform"):
        is_own = len(workspace.sharers(block.source)) == 1 and workspace.repository.may_write(block.source.path)
        if is_own and not is_override(block):
            changes.prepend(block, code)
            path = block.source.path
            break
    else:
        changes.add_settings(workspace.file(path), code)
    changes.findings.append(Finding("T901", "note", path, 1, f'required_version becomes ">= {show(floor)}", from none'))


def _fit(constraint: Constraint, floor: Version, stated: tuple[Version, Version] | None) -> str | None:
    """The constraint with as little changed as makes it guarantee the floor and allow the stated version."""
    clauses = constraint.clauses
    unfit = [clause for clause in clauses if stated and not Constraint(clause.text).allows_between(*stated)]
    if not unfit and constraint.guarantees(floor):
        return None
    texts = [clause.text for clause in clauses if clause not in unfit]
    lower = [clause.version for clause in unfit if clause.operator in ("=", "~>", ">=", ">")]
    floor = max(floor, min(max([*lower, versions.FUNCTIONS]), stated[0]) if lower and stated else _NONE)
    if Constraint(",".join(texts)).guarantees(floor):
        return ", ".join(texts) or f">= {show(stated[0] if stated else floor)}"
    kept = [clause for clause in clauses if clause not in unfit and not _is_outdated(clause, floor)]
    is_pessimistic = any(c.operator == "~>" and c.digits == 2 and c not in unfit for c in clauses) and not floor[2]
    return ", ".join([f"{'~>' if is_pessimistic else '>='} {show(floor)}", *(clause.text for clause in kept)])


def _is_outdated(clause: Clause, floor: Version) -> bool:
    return clause.version < floor and (
        clause.operator in (">=", ">", "!=") or (clause.operator == "~>" and clause.digits < 3)
    )


def _note_old_syntax(module: Module, changes: Changes) -> None:
    for file in module.files:
        if found := _ONLY_0_11.search(file.text):
            message = "the module has other syntax that only Terraform 0.11 takes, and needs Terraform's own upgrade"
            changes.findings.append(Finding("T902", "note", file.path, file.line(found.end() - 1), message))
            return

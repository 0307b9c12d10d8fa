"""Plans the migration of one group of modules: modules in, changed files and findings out. Nothing is written.

First each block is drafted alone. Then the accepted drafts are applied, the result is parsed again, and a
second pass makes the edits that depend on all of them: order, sensitive outputs, versions and providers.
"""

from __future__ import annotations

import re

from codemod.analysis.module import Module
from codemod.analysis.providers import TEMPLATE_TYPES
from codemod.analysis.workspace import Workspace
from codemod.engine.assemble import Assembly, assemble
from codemod.engine.changes import Changes
from codemod.engine.draft import Draft
from codemod.engine.edits import Edit, Overlap
from codemod.engine.outcome import Outcome, as_refusal, keep_together, unaccepted
from codemod.engine.target import Refusal, Target, Unit, find_units
from codemod.hcl.nodes import Source
from codemod.hcl.scan import HclError
from codemod.project.options import Options
from codemod.project.repository import Repository
from codemod.project.walk import Folder
from codemod.results import Finding, Migration, Use
from codemod.transforms import rewrite_block
from codemod.transforms.checks.upgrade import check_upgrade
from codemod.transforms.codes import OPEN

_PROBLEMS = (Refusal, HclError, OSError, Overlap, RecursionError)
_ASSUMED = "assumed that "
_BLOCK_HEADER = re.compile(r'(?:data|resource)\W+template_(?:file|dir|cloudinit_config)\b|"template_\w+"\s*:')
_DECLARATION = re.compile(r'template(?<!\wtemplate)"?\s*[={]')


def plan_group(repository: Repository, folders: list[Folder], options: Options) -> Migration:
    workspace, repository.templates = Workspace(repository, folders), set()
    wanted = [module for module in workspace.modules.values() if repository.in_scope(module.path)]
    findings = [error for module in wanted for error in module.folder.errors]
    users = [module for module in wanted if module.folder.mentions_provider and not module.folder.errors]
    outcomes: list[Outcome] = []
    try:
        findings += [finding for module in users for finding in (*_spare_templates(module), *_damage(module))]
        outcomes = [_decide(unit, options) for unit in find_units(workspace, users)]
        assembly = _assemble_what_holds(workspace, outcomes, options)
    except _PROBLEMS as problem:
        findings.append(_group_failure(problem, folders[0]))
        assembly = Assembly([], Changes())
        for outcome in outcomes:
            if outcome.status == "migrated":
                outcome.refuse(problem)
    uses = []
    for outcome in outcomes:
        for target in outcome.unit.targets:
            if repository.in_scope(target.module.path):
                use = _use(outcome, target)
                own = _findings(outcome, target, use)
                uses.append(use._replace(open=tuple(filter(_is_open, own))))
                findings += own
    findings = list(dict.fromkeys(findings + assembly.second_pass.findings))
    return Migration(
        [module.path for module in wanted], assembly.files, uses, assembly.second_pass.declarations, findings
    )


def _group_failure(problem: Exception, folder: Folder) -> Finding:
    source = problem.source if isinstance(problem, HclError) else None
    if isinstance(problem, HclError) and isinstance(source, Source) and source.path:
        return Finding("T002", "left", source.path, source.line(problem.position), str(problem))
    refusal = as_refusal(problem, None)
    return Finding(refusal.code, "left", folder.path, 0, str(refusal))


def _spare_templates(module: Module) -> list[Finding]:
    repository = module.workspace.repository
    if not any(repository.possible_renderers(module.path)):
        return []
    from codemod.analysis.code_as_template import rendered_files

    rendered = rendered_files(module)
    repository.templates.update(rendered)
    return [Finding("T910", "note", path, 1, f"{module.place(n)} renders this file") for path, n in rendered.items()]


def _may_use_provider(text: str) -> bool:
    is_declared = "provider" in text and _DECLARATION.search(text)
    return bool(is_declared or (any(name in text for name in TEMPLATE_TYPES) and _BLOCK_HEADER.search(text)))


def _damage(module: Module) -> list[Finding]:
    """Unreadable code that may hold a block or a declaration of the provider."""
    found = []
    for file in (file for file in module.files if file.path not in module.workspace.repository.templates):
        for start, end, error in file.damage if _may_use_provider(file.searchable) else []:
            if _may_use_provider(file.searchable[start:end]):
                message = f"{error}; a use of the provider is out of reach"
                found.append(Finding("T002", "left", file.path, file.line(error.position), message))
    return found


def _decide(unit: Unit, options: Options) -> Outcome:
    outcome, repository = Outcome(unit), unit.targets[0].module.workspace.repository
    if any(target.has_ignore_comment or repository.is_ignored(target.block.source.path) for target in unit.targets):
        outcome.status = "ignored"
        return outcome
    try:
        _draft(outcome, options)
        if not _agree(outcome.drafts):
            unit.cautious = True
            _draft(outcome, options)
            if not _agree(outcome.drafts):
                raise Refusal("T104", "the modules that share its file need different code")
        for draft in outcome.drafts:
            _check_reach(draft)
            check_upgrade(draft)
    except _PROBLEMS as problem:
        outcome.refuse(problem)
    is_declined = any((target.module.path, ".".join(target.address)) in options.declined for target in unit.targets)
    if is_declined or not all(options.runs(draft.rule) for draft in outcome.drafts):
        outcome.status = "skipped"
    elif outcome.status == "migrated" and outcome.unaccepted:
        outcome.status = "unsafe"
    return outcome


def _draft(outcome: Outcome, options: Options) -> None:
    outcome.drafts = []
    for target in outcome.unit.targets:
        outcome.drafts.append(Draft(target, outcome.unit, options))
        rewrite_block(outcome.drafts[-1])


def _agree(drafts: list[Draft]) -> bool:
    """Whether the drafts make the same edits wherever they edit the same text."""
    made: dict[tuple[Source, int, int], Edit] = {}
    edits = (edit for draft in drafts for edit in draft.edits) if len(drafts) > 1 else ()
    return all(made.setdefault(edit[:3], edit).pieces == edit.pieces for edit in edits)


def _check_reach(draft: Draft) -> None:
    workspace = draft.module.workspace
    if not workspace.repository.in_scope(draft.module.path):
        raise Refusal(
            "T103", f"it shares a file with {draft.show(draft.module.path)}, which is outside the given paths"
        )
    for source in dict.fromkeys([*(edit.source for edit in draft.edits), *(block.source for block in draft.removed)]):
        if not workspace.repository.may_write(source.path):
            raise Refusal(
                "T103", f"it needs a change in {draft.show(source.path)}, which is ignored or outside the given paths"
            )


def _assemble_what_holds(workspace: Workspace, outcomes: list[Outcome], options: Options) -> Assembly:
    def attempt(chosen: list[Outcome]) -> Assembly:
        return assemble(workspace, [draft for outcome in chosen for draft in outcome.drafts], options)

    def refuse_failing(chosen: list[Outcome]) -> None:
        try:
            attempt(chosen)
        except _PROBLEMS as problem:
            if len(chosen) == 1:
                chosen[0].refuse(problem)
            elif chosen:
                refuse_failing(chosen[: len(chosen) // 2])
                refuse_failing(chosen[len(chosen) // 2 :])

    accepted = keep_together(outcomes)
    try:
        return attempt(accepted)
    except _PROBLEMS:
        attempt([])  # if even this fails, no block is to blame
        refuse_failing(accepted)
        return attempt(keep_together(outcomes))


def _use(outcome: Outcome, target: Target) -> Use:
    block = target.block
    rule = outcome.drafts[0].rule if outcome.drafts else ""
    replacement = ".".join(outcome.unit.replacement) if outcome.status in ("migrated", "unsafe") else ""
    line = block.source.line(block.start)
    return Use(target.module.path, block.source.path, line, ".".join(target.address), outcome.status, rule, replacement)


def _is_open(finding: Finding) -> bool:
    return finding.level == "note" and (finding.code in OPEN or finding.message.startswith(_ASSUMED))


def _findings(outcome: Outcome, target: Target, use: Use) -> list[Finding]:
    if outcome.status == "manual" and outcome.refusal:
        return [Finding(outcome.refusal.code, "left", use.path, use.line, str(outcome.refusal), use.address)]
    drafts = [draft for draft in outcome.drafts if draft.target is target]
    if outcome.status == "unsafe":
        assumptions = [remark for draft in drafts for remark in unaccepted(draft)] or outcome.unaccepted
        return [
            Finding(code, "left", use.path, use.line, f"exact only if {text}", use.address)
            for code, text in assumptions
        ]
    if outcome.status != "migrated":
        return []
    remarks = [(code, _ASSUMED + text) for draft in drafts for code, text in draft.assumptions]
    remarks += [remark for draft in drafts for remark in draft.notes]
    return [Finding(code, "note", use.path, use.line, text, use.address) for code, text in remarks]

"""Plans the migration of one group of modules: modules in, changed files and findings out. Nothing is written.

Each block gets a fix from its rule, and the checks look at it. The fixes that hold are applied together.
"""

from __future__ import annotations

from codemod.analysis.module import Module
from codemod.analysis.providers import unreadable_uses
from codemod.analysis.workspace import Workspace
from codemod.engine.assemble import Assembly, assemble, out_of_scope
from codemod.engine.block_groups import BlockGroup, find_block_groups
from codemod.engine.changes import Changes
from codemod.engine.context import Context
from codemod.engine.decision import PROBLEMS, Decision, apply_objection, as_refusal, cause_of_parse_error
from codemod.engine.edits import Edit
from codemod.engine.fix import Fix, Refusal
from codemod.engine.kinds import Rewrite
from codemod.engine.registry import Registry
from codemod.hcl.nodes import Node, Source
from codemod.hcl.scan import HclError
from codemod.project.options import Options
from codemod.project.scope import Scope
from codemod.project.walk import Folder
from codemod.results import Finding, Migration


def plan_group(registry: Registry, scope: Scope, folders: list[Folder], options: Options) -> Migration:
    workspace = Workspace(scope.repository, folders)
    wanted = [module for module in workspace.modules.values() if scope.reaches(module.folder)]
    findings = [error for module in wanted for error in module.folder.errors]
    users = [module for module in wanted if module.folder.mentions_provider and not module.folder.errors]
    decisions: list[Decision] = []
    try:
        rendered = {path: module.place(node) for module in users for path, node in _rendered_files(module).items()}
        findings += [
            Finding("T910.rendered-code", "note", path, 1, f"{place} renders this file")
            for path, place in rendered.items()
        ]
        findings += [finding for module in users for finding in _damage(module) if finding.path not in rendered]
        planner = _Planner(registry, workspace, scope.sparing(rendered), options)
        decisions = [planner.decide(group) for group in find_block_groups(workspace, users, registry.replacements)]
        assembly = planner.assemble_what_holds(decisions)
    except PROBLEMS as problem:
        findings.append(_group_failure(problem, folders[0]))
        assembly = Assembly([], Changes())
        for decision in decisions:
            if decision.status == "migrated":
                decision.refuse(problem)
    asked = set(wanted)
    targets = ((d, target) for d in decisions for target in d.group.targets if target.module in asked)
    reports = [decision.report(target, lambda cause: registry.causes[cause].stays_open) for decision, target in targets]
    findings += [finding for _, own in reports for finding in own] + assembly.passes.findings
    paths, uses = [module.path for module in wanted], [use for use, _ in reports]
    return Migration(paths, assembly.files, uses, assembly.passes.declarations, list(dict.fromkeys(findings)))


class _Planner:
    def __init__(self, registry: Registry, workspace: Workspace, scope: Scope, options: Options) -> None:
        self.registry, self.workspace, self.scope, self.options = registry, workspace, scope, options

    def decide(self, group: BlockGroup) -> Decision:
        decision, options = Decision(group), self.options
        if any(
            target.has_ignore_comment or self.scope.is_ignored(target.block.source.path) for target in group.targets
        ):
            decision.status = "ignored"
            return decision
        try:
            for is_module_neutral in (False, True):
                contexts = (
                    Context(target.module, target, group, options, is_module_neutral) for target in group.targets
                )
                decision.rewrites = [self._rewrite(context, decision) for context in contexts]
                if _agree(decision.rewrites):
                    break
            else:
                raise Refusal("T104.shared-file", "the modules that share its file need different code")
            for rewrite in decision.rewrites:
                self._check_scope(rewrite)
                self._run_checks(rewrite, before_rule=False)
        except PROBLEMS as problem:
            decision.refuse(problem)
        is_declined = any((t.module.path, ".".join(t.address)) in options.declined for t in group.targets)
        if is_declined or not all(map(options.runs, [decision.rule, *(r.rule.name for r in decision.rewrites)])):
            decision.status = "skipped"
        decision.settle()
        return decision

    def _rewrite(self, context: Context, decision: Decision) -> Rewrite:
        rules = [rule for rule in self.registry.rules if rule.block_type == context.target.kind]
        decision.rule, early = rules[0].name, Rewrite(rules[0], context, Fix())
        self._run_checks(early, before_rule=True)
        for rule in rules:
            decision.rule = rule.name
            if fix := rule.rewrite(context):
                fix.assumptions += early.fix.assumptions
                return Rewrite(rule, context, fix)
        raise Refusal("T101.invalid-block", "no rule takes a block of this form")

    def _run_checks(self, rewrite: Rewrite, *, before_rule: bool) -> None:
        kind = rewrite.rule.block_type
        for check in self.registry.checks:
            if check.find and check.before_rule == before_rule and kind in (check.block_types or (kind,)):
                for objection in check.find(rewrite):
                    apply_objection(rewrite, check, objection)

    def _check_scope(self, rewrite: Rewrite) -> None:
        module, fix = rewrite.context.module, rewrite.fix
        if not self.scope.reaches(module.folder):
            raise Refusal(
                "T103.file-out-of-scope",
                f"it shares a file with {module.show(module.path)}, which is outside the given paths",
            )
        for source in dict.fromkeys([*(edit.source for edit in fix.edits), *(block.source for block in fix.removed)]):
            if not self.scope.may_write(source.path):
                raise out_of_scope(module, source.path)

    def _keep_together(self, decisions: list[Decision]) -> list[Decision]:
        """The decisions that migrate, without those that are only right together with a block that stays."""
        while True:
            accepted = {decision.group: decision for decision in decisions if decision.status == "migrated"}
            rewrites = [rewrite for decision in accepted.values() for rewrite in decision.rewrites]
            groups = (decision.group for decision in decisions if decision.status != "migrated")
            left = [Context(target.module, target, group, self.options) for group in groups for target in group.targets]
            for check in self.registry.checks:
                for rewrite, objection in check.find_among(rewrites, left) if check.find_among else ():
                    try:
                        apply_objection(rewrite, check, objection)
                    except Refusal as refusal:
                        accepted[rewrite.context.group].refuse(refusal)
            targets = (rewrite.context.target for rewrite in rewrites)
            migrating = {block for target in targets for block in (target.block, *target.overrides)}
            for decision in accepted.values():
                decision.settle(migrating)
            if all(decision.status == "migrated" for decision in accepted.values()):
                return list(accepted.values())

    def _assemble(self, chosen: list[Decision]) -> Assembly:
        rewrites = [rewrite for decision in chosen for rewrite in decision.rewrites]
        return assemble(self.workspace, rewrites, self.registry.passes, self.scope, self.options)

    def _refuse_failing(self, chosen: list[Decision]) -> None:
        try:
            self._assemble(chosen)
        except PROBLEMS as problem:
            if len(chosen) == 1:
                chosen[0].refuse(problem)
            elif chosen:
                self._refuse_failing(chosen[: len(chosen) // 2])
                self._refuse_failing(chosen[len(chosen) // 2 :])

    def assemble_what_holds(self, decisions: list[Decision]) -> Assembly:
        accepted = self._keep_together(decisions)
        try:
            return self._assemble(accepted)
        except PROBLEMS:
            self._assemble([])  # if even this fails, no block is to blame
            self._refuse_failing(accepted)
            return self._assemble(self._keep_together(decisions))


def _agree(rewrites: list[Rewrite]) -> bool:
    """Whether the fixes make the same edits wherever they edit the same text."""
    made: dict[tuple[Source, int, int], Edit] = {}
    edits = (edit for rewrite in rewrites for edit in rewrite.fix.edits) if len(rewrites) > 1 else ()
    return all(made.setdefault(edit[:3], edit).pieces == edit.pieces for edit in edits)


def _group_failure(problem: Exception, folder: Folder) -> Finding:
    source = problem.source if isinstance(problem, HclError) else None
    if isinstance(problem, HclError) and isinstance(source, Source) and source.path:
        return Finding(cause_of_parse_error(problem), "left", source.path, source.line(problem.position), str(problem))
    refusal = as_refusal(problem, None)
    return Finding(refusal.cause, "left", folder.path, 0, str(refusal))


def _rendered_files(module: Module) -> dict[str, Node]:
    if not any(module.workspace.repository.possible_renderers(module.path)):
        return {}
    from codemod.analysis.files.code_as_template import rendered_files

    return rendered_files(module)


def _damage(module: Module) -> list[Finding]:
    return [
        Finding(
            cause_of_parse_error(error),
            "left",
            file.path,
            file.line(error.position),
            f"{error}; the code that cannot be parsed may use the provider",
        )
        for file, error in unreadable_uses(module)
    ]

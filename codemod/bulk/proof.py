"""--verify for one repository. Its callers' values are among the samples, and no verdict may tell of them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache

from codemod.bulk.graph.joint_plan import JointPlan
from codemod.bulk.graph.passed_values import passed_values
from codemod.migration.plan import Plan
from codemod.programs.terraform import Terraform, TerraformError
from codemod.project.confinement import confined_to
from codemod.results import Migration, Verdict
from codemod.verify.prover import Prover

_WITH_CALLERS = {
    "different": "it differs with the values that a listed caller passes",
    "not checked": "it cannot be checked with the values that a listed caller passes",
}


def verified_migrations(
    plan: JointPlan, source: Callable[[Plan], Iterable[Migration]], engine: Terraform, provider_source: str | None
) -> list[Migration]:
    """The one that --raise-pins or --vendor made is checked while it is planned, and so without the callers' values."""
    prover = _prover(engine, provider_source)
    prover.forget_repositories()
    migrations = plan.migrations(source, prover.check)
    unchecked = [migration for migration in migrations if not migration.remote]
    return _verified(unchecked, prover, plan) + [migration for migration in migrations if migration.remote]


def _verified(migrations: Sequence[Migration], prover: Prover, plan: JointPlan) -> list[Migration]:
    """Any words about a sample may quote it. So all but "same" are taken from a second run, without the callers."""
    migrated = {use.module for migration in migrations for use in migration.uses if use.status == "migrated"}
    with confined_to(*plan.code.names):
        modules = plan.modules(migrated) if plan.code.remote_calls else ()
        passed = {module.path: ways for module in modules if (ways := passed_values(module, plan.top))}
    joint: list[Verdict] = []
    with suppress(TerraformError):  # which the second run raises again, unless a caller's value is to blame
        checked = list(prover.check(migrations, passed)) if passed else []
        joint = [verdict for migration in checked for verdict in migration.verdicts]
        if joint and all(verdict.result == "same" for verdict in joint):
            return checked
    by_block = {(verdict.module, verdict.address): verdict for verdict in reversed(joint)}  # the worst

    def final(alone: Verdict) -> Verdict:
        if alone.module not in passed or alone.result == "different":
            return alone
        other = by_block.get((alone.module, alone.address), alone._replace(result="not checked"))
        if other.result == "same":
            return other
        return alone if other.result == alone.result else other._replace(detail=_WITH_CALLERS[other.result])

    return [found._replace(verdicts=tuple(map(final, found.verdicts))) for found in prover.check(migrations)]


@cache
def _prover(engine: Terraform, provider_source: str | None) -> Prover:
    """One for each process, which installs the providers once. Its files go with the run's temporary folder."""
    return Prover(engine, provider_source)

"""codemod bulk: migrates a list of repositories, each in its own clone."""

from __future__ import annotations

import math
import os
import re
import sys
from typing import Any

import click

from codemod.cli.options import (
    CouldNotRun,
    engine_option,
    format_option,
    migration_options,
    provider_source_option,
    refuse_unused_engine,
    remote_options,
    start_review,
)

_EXAMPLES = """\b
Examples:
  codemod bulk repos.txt --workdir work --dry-run     patches and reports only
  codemod bulk repos.txt --workdir work               commit in each clone
  codemod bulk repos.txt --workdir work --open-prs    push, and open drafts
  codemod bulk repos.txt --workdir work --open-prs --raise-pins   the next wave

Exit 0: done. 1: a block is left, a repository waits or failed, or a pull request is closed.
2: could not run.
"""
_DAY = 86400
_BRANCH = "codemod/remove-template-provider"
_NOT_A_BRANCH = re.compile(r"^[-/]|(?:^|/)\.|\.\.|//|@\{|[\x00-\x20\x7f~^:?*\[\\]|\.lock(?:/|$)|[./]$|^(?:@|HEAD|)$")


def _shard(context: click.Context, parameter: click.Parameter, value: str) -> tuple[int, int]:
    found = re.fullmatch(r"([0-9]{1,6})/([0-9]{1,6})", value)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise click.BadParameter("give I/N with I from 1 to N, such as 2/8")
    return int(found[1]), int(found[2])


def _branch(context: click.Context, parameter: click.Parameter, value: str) -> str:
    if _NOT_A_BRANCH.search(value):
        raise click.BadParameter(f"git does not allow a branch named {value!r}")
    return value


def _seconds(context: click.Context, parameter: click.Parameter, value: float | None) -> float | None:
    if value is not None and math.isnan(value):  # which lies in every range
        raise click.BadParameter("give a number of seconds")
    return value


def _folder(context: click.Context, parameter: click.Parameter, value: str) -> str:
    if not value:  # as from a shell variable that is not set
        raise click.BadParameter("give a folder")
    return value


@click.command(epilog=_EXAMPLES, short_help="Migrate a list of repositories, up to their pull requests.")
@click.argument("repos_file", type=click.Path())
@click.option(
    "--workdir",
    required=True,
    metavar="DIR",
    callback=_folder,
    help="Holds the clones and reports. Reuse it to resume.",
)
@click.option("--dry-run", is_flag=True, help="Make only patches and reports.")
@click.option("--push", is_flag=True, help="Push each branch. Never forces, and never to the default branch.")
@click.option("--open-prs", is_flag=True, help="Push, and open pull requests on GitHub, GitLab, Gitea or Forgejo.")
@click.option("--no-draft", is_flag=True, help="Open pull requests as ready for review, and not as drafts.")
@click.option(
    "--pr-command",
    default="",
    metavar="COMMAND",
    help="Opens a pull request on any other forge. It runs in the clone with CODEMOD_PR_TITLE, CODEMOD_PR_BODY_FILE, "
    "CODEMOD_PR_BRANCH and CODEMOD_PR_BASE, and prints the address.",
)
@click.option(
    "--branch", default=_BRANCH, metavar="NAME", callback=_branch, help=f"The branch to commit on. Default: {_BRANCH}."
)
@click.option("--refresh", is_flag=True, help="Migrate finished repositories again, from their newest commit.")
@remote_options
@click.option("--jobs", "-j", type=click.IntRange(1), default=8, metavar="N", help="Repositories at once. Default: 8.")
@click.option("--shard", default="1/1", metavar="I/N", callback=_shard, help="Do only part I of the list's N parts.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, _DAY, min_open=True),
    default=600,
    metavar="SECONDS",
    callback=_seconds,
    help="Give up on a repository after this long. Default: 600.",
)
@click.option(
    "--pr-interval",
    type=click.FloatRange(0, _DAY),
    metavar="SECONDS",
    callback=_seconds,
    help="Pause between pull requests. Default: 8 (1 on GitLab and Gitea), times the number of shards.",
)
@click.option("--interactive", "-i", is_flag=True, help="Show each change and ask, one repository at a time.")
@click.option(
    "--verify", is_flag=True, help="Render old and new code with Terraform, and change no module that differs."
)
@engine_option
@provider_source_option
@click.option("--exit-zero", is_flag=True, help="Exit 0 even if work is left. A failed repository still gives 1.")
@format_option
@click.option("--verbose", "-v", is_flag=True, help="Also print each block left and each note.")
@migration_options
def bulk(
    repos_file: str,
    workdir: str,
    dry_run: bool,
    push: bool,
    open_prs: bool,
    no_draft: bool,
    pr_command: str,
    branch: str,
    refresh: bool,
    raise_pins: bool,
    jobs: int,
    shard: tuple[int, int],
    timeout: float,
    pr_interval: float | None,
    interactive: bool,
    verify: bool,
    engine: str | None,
    provider_source: str | None,
    exit_zero: bool,
    form: str,
    verbose: bool,
    **settings: Any,
) -> None:
    """Migrate every repository in REPOS_FILE: git URLs or local paths, one a line.

    Each is cloned into the work folder and gets a commit on a branch, a patch and a summary. Nothing leaves this
    machine without --push or --open-prs. Run it again to resume: only what is left to do is done.
    """
    if dry_run and (push or open_prs):
        raise click.UsageError("--dry-run makes no commits, so it cannot go with --push or --open-prs.")
    refuse_unused_engine(engine, provider_source, verify=verify, fetches=raise_pins or bool(settings["vendor"]))
    if os.name != "posix":
        raise CouldNotRun("bulk needs Linux or macOS; on Windows, run it in WSL")
    import shutil
    from contextlib import closing

    from codemod.bulk.errors import CannotStart
    from codemod.bulk.listing import read_list
    from codemod.bulk.outcome import exit_code
    from codemod.bulk.publish.pull_requests import PullRequests, PullRequestSettings
    from codemod.bulk.request import Request
    from codemod.bulk.run import Run
    from codemod.bulk.shard import Shard
    from codemod.bulk.workdir import WorkFolder
    from codemod.programs.cancelling import clearing_up_on_signals
    from codemod.programs.terraform import Terraform, TerraformError
    from codemod.report.terminal import Screen

    review = start_review() if interactive else None
    goal = "opened" if open_prs else "pushed" if push else "planned" if dry_run else "committed"
    if not shutil.which("git"):
        raise CouldNotRun("cannot find git on PATH")
    pulls = PullRequests(PullRequestSettings(not no_draft, pr_command, pr_interval, shards=shard[1]), timeout=timeout)
    try:
        terraform = Terraform(engine) if verify else None
        request = Request(goal, branch, settings, terraform, refresh, review, raise_pins, provider_source, engine)
        listed = read_list(repos_file)
        with clearing_up_on_signals(), closing(WorkFolder(workdir)) as work:
            run = Run(Shard(listed, shard, work, jobs=jobs, timeout=timeout), request)
            report = run.carry_out(pulls if open_prs else None)
    except (CannotStart, TerraformError) as problem:
        raise CouldNotRun(str(problem)) from None
    except OSError as error:
        raise CouldNotRun(f"cannot work in {error.filename or workdir}: {error.strerror}") from None
    if form == "json":
        Screen().write_json(report.to_json())
    else:
        Screen().write(report.to_text(workdir, verbose=verbose))
    sys.exit(exit_code(run.records.values(), exit_zero=exit_zero))

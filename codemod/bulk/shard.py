"""The repositories that one run works on, with their records."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from functools import partial
from typing import TypeVar

from codemod.bulk import outcome
from codemod.bulk.errors import RepositoryFailure
from codemod.bulk.listing import Listed
from codemod.bulk.workdir import Record, WorkFolder
from codemod.bulk.workers import run_each
from codemod.migration.config import ConfigError
from codemod.programs.terraform import TerraformError
from codemod.project.redact import without_credentials
from codemod.report.fleet import progress_text
from codemod.report.terminal import Screen
from codemod.results import cause_of

Result = TypeVar("Result")


class Shard:
    """`listed` is the whole list, and `part` is I and N of --shard."""

    def __init__(
        self, listed: Sequence[Listed], part: tuple[int, int], work: WorkFolder, *, jobs: int, timeout: float
    ) -> None:
        self.listed, self.work, self._jobs, self._timeout = listed, work, jobs, timeout
        self.records: dict[Listed, Record] = {}
        self.damaged: set[Listed] = set()  # whose records cannot be read, and are left as they are
        for entry in (entry for entry in listed if entry.shard(part[1]) == part[0]):
            try:
                self.records[entry] = work.load(entry)
            except RepositoryFailure as failure:
                self.records[entry] = Record(entry.name, error=str(failure))
                self.damaged.add(entry)

    def each(
        self, work: Callable[[Listed], Result], entries: Sequence[Listed]
    ) -> Generator[tuple[Listed, Result | str]]:
        """Runs `work` in workers. Gives each repository as it ends, with what was returned or why it stopped short."""
        return run_each(partial(attempt, work), entries, jobs=self._jobs, timeout=self._timeout)

    def settle(self, entry: Listed, problem: str) -> None:
        """Reads the record as the work left it, and notes what went wrong."""
        problem = without_credentials(problem, [entry.url])
        record = Record(entry.name)
        with suppress(RepositoryFailure, OSError):  # with a full disk, say, the terminal must still tell
            record = self.work.load(entry)
            if record.error != problem:
                record.error = problem
                self.work.save(entry, record)
        record.error = problem or record.error
        self.records[entry] = record

    def show_progress(self, number: int, total: int, entry: Listed) -> None:
        row = outcome.member(entry, self.records[entry]).row
        Screen(err=True).write(f"[{number:{len(str(total))}}/{total}] {progress_text(row)}")


def attempt(work: Callable[[Listed], Result], entry: Listed) -> Result | str:
    """What `work` returns, or why it stopped short."""
    if not entry.url:
        return "it is neither one URL nor a path that exists; it is not shown, as it may hold a password"
    try:
        return work(entry)
    except (RepositoryFailure, ConfigError, TerraformError, OSError) as problem:
        return str(problem)
    except Exception as problem:
        return cause_of(problem)

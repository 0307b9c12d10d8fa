"""Headless Chromium, and rows for the review page from real dry runs."""

import json
import shutil
from contextlib import contextmanager

from codemod.report.risks import Row
from support import codemod

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
_OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@contextmanager
def headless_chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=[*_OFFLINE, "--disable-gpu", "--no-first-run"])


def dry_run(folder, *arguments):
    """The folder as a row of the page."""
    done = codemod(folder, "apply", "--dry-run", "--format", "json", *arguments)
    summary, _ = json.JSONDecoder().raw_decode(done.stderr)
    return Row(folder.name, "planned", summary, done.stdout.encode(errors="surrogateescape"))


def with_verdicts(row, result="same", detail="3 samples"):
    """As if --verify had said this of each block."""
    verdicts = [
        {name: block[name] for name in ("module", "path", "line", "address")} | {"result": result, "detail": detail}
        for block in row.migrated
    ]
    return Row(row.name, row.status, row.summary | {"verdicts": verdicts}, row.patch)

"""Times the review page: making it, and using it in headless Chromium.

    python benchmarks/page.py FOLDER [--repositories 200] [--rounds 5]

Each folder in FOLDER is one repository, migrated as a dry run. They are repeated up to the number asked for, each
copy with its own words in every line, so that no line is highlighted from a cache and no change is folded as a repeat.
"""

from __future__ import annotations

import argparse
import re
import statistics
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from codemod.report.risks import Row
from support.browser import dry_run, headless_chromium

ACTIONS = {
    "open the largest": "document.querySelector(`[title='${largest}']`).click()",
    "switch the view": "document.querySelector('#split').click()",
    "close it": "document.querySelector(`[title='${largest}']`).click()",
    "filter": "document.querySelector('[data-filter]:enabled').click()",
    "search": "const box = document.querySelector('#search'); box.value = 'aws'; box.dispatchEvent(new Event('input'))",
}
UNTIL_DRAWN = "await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)))"


def copy(row: Row, number: int) -> Row:
    patch = re.sub(rb"(?m)^(?!--- |\+\+\+ )[-+ ].*\w", rb"\g<0>_%d" % number, row.patch)
    return replace(row, name=f"repository-{number}", patch=patch, wave=1)


def time_in_browser(file: Path, largest: str, rounds: int) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {name: [] for name in ("load", *ACTIONS)}
    with headless_chromium() as browser:
        for _ in range(rounds):
            with browser.new_page(viewport={"width": 1360, "height": 900}, offline=True) as page:
                page.goto(file.as_uri())
                times["load"].append(page.evaluate(f"async () => {{ {UNTIL_DRAWN}; return performance.now() }}"))
                for name, action in ACTIONS.items():
                    timed = (
                        f"const start = performance.now(); {action}; {UNTIL_DRAWN}; return performance.now() - start"
                    )
                    times[name].append(page.evaluate(f"async (largest) => {{ {timed} }}", largest))
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--repositories", type=int, default=200)
    parser.add_argument("--rounds", type=int, default=5)
    given = parser.parse_args()
    real = [dry_run(path, "--terraform-version", "1.15") for path in sorted(given.folder.iterdir()) if path.is_dir()]
    rows = [copy(real[number % len(real)], number) for number in range(given.repositories)]
    started = time.process_time()
    from codemod.report.page import render

    page = render(rows).encode()
    seconds, lines = time.process_time() - started, {row.name: row.patch.count(b"\n") for row in rows}
    print(f"{len(rows)} repositories, {sum(lines.values()):,} lines of patches, {max(lines.values()):,} in the largest")
    print(f"made in {seconds:.2f} s of CPU, {len(page) / 1e6:.1f} MB")
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "report.html")
        file.write_bytes(page)
        for name, times in time_in_browser(file, max(lines, key=lines.__getitem__), given.rounds).items():
            print(f"{name:18} median {statistics.median(times):5.0f} ms, {min(times):.0f} to {max(times):.0f}")


if __name__ == "__main__":
    main()

"""Headless Chromium and Firefox, and rows for the review page from real dry runs."""

import json
import os
import re
import shutil
from contextlib import contextmanager

from codemod.report.risks import Row
from support import codemod

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
_OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
_FIREFOX_OFFLINE = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}

# Two modules with the same change, among other lines.
TWINS = {
    f"{stage}/{name}": text
    for stage, heading in (("prod", ""), ("staging", "# Staging only\n\n"))
    for name, text in {
        "boot.tpl": "port=${port}\n",
        "main.tf": heading
        + """\
data "template_file" "boot" {
  template = file("${path.module}/boot.tpl")
  vars     = { port = 80 }
}

resource "terraform_data" "STAGE_vm" {
  input = "redis://default:${data.template_file.boot.rendered}@cache"
}
""".replace("STAGE", stage),
    }.items()
}

# From the files of an open repository to each one's path and hunks, as a patch has them.
REBUILD = """(files) => files.map((file) => [
  file.querySelector("summary code").textContent,
  [...file.querySelectorAll(".hunk")].map((hunk) => {
    const lines = [...hunk.querySelectorAll(".old > div, .change .new > div")];
    const first = (side) => Number(lines.find((line) => line.dataset[side])?.dataset[side] ?? 0);
    const sign = ({ dataset }) => (dataset.old && dataset.new ? " " : dataset.old ? "-" : "+");
    return [first("old"), first("new"), lines.map((line) => sign(line) + line.textContent + "\\n").join("")];
  }),
])"""

OVERFLOWING = """[document.documentElement, ...document.querySelectorAll(".opener, .opener span")]
  .filter((element) => element.scrollWidth > element.clientWidth).map((element) => element.textContent.slice(0, 80))"""


def hunks_of(patch):
    """By path. The page shows no line ends and no byte order mark."""
    text = re.sub(r"(?m)^\\ No newline.*\n|\r$|\ufeff", "", patch.decode(errors="backslashreplace"))
    files = re.split(r"(?m)^--- a/(.*?)\t?\n\+\+\+ .*\n", text)
    found = {}
    for path, body in zip(files[1::2], files[2::2], strict=True):
        parts = re.split(r"(?m)^@@ -(\d+)\S* \+(\d+)\S* @@\n", body)
        found[path] = [[int(a), int(b), lines] for a, b, lines in zip(*(parts[n::3] for n in (1, 2, 3)), strict=True)]
    return found


@contextmanager
def headless_firefox(folder):
    """Playwright drives only a Firefox of its own making, so this one goes through geckodriver."""
    from selenium import webdriver

    options = webdriver.FirefoxOptions()
    options.binary_location = str(folder / "bin/FirefoxApp/firefox")
    options.add_argument("-headless")
    options.enable_bidi = True  # for a viewport that is narrower than a window can be
    for name, value in _FIREFOX_OFFLINE.items():
        options.set_preference(name, value)
    libraries = {"LD_LIBRARY_PATH": str(folder / "lib")}
    service = webdriver.FirefoxService(str(folder / "bin/geckodriver"), env=os.environ | libraries)
    with webdriver.Firefox(options, service) as browser:
        yield browser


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

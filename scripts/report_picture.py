"""Makes docs/report.png: the review page of a real `codemod bulk --dry-run --verify` over examples from golden/.

    .venv/bin/python scripts/report_picture.py [--keep-page FILE]

It needs chromium on PATH, and the toolchain that scripts/toolchain installs.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from support import read_tree  # noqa: E402
from support.browser import headless_chromium  # noqa: E402
from support.bulk import Site  # noqa: E402
from support.verify import mirror_settings  # noqa: E402

# Each repository: its example, and the repositories whose release it pins.
FLEET = {
    "boot": ("rule-template-file", []),
    "manifests": ("rule-template-dir", []),
    "bastion": ("rule-template-string", []),
    "cloud-init": ("rule-cloudinit", []),
    "motd": ("rule-provider-cleanup", []),
    "platform": (None, ["boot", "manifests"]),
    "workers": ("rule-inline-template", ["boot", "cloud-init"]),
    "app": (None, ["platform", "workers"]),
}
OPENED = "bastion"
SERVER = "https://git.example.com"


def publish(site: Site) -> None:
    urls: dict[str, str] = {}
    # The page shows each address, so git maps a neutral one to the folder.
    site.git(site.root, "config", "--global", f"url.{(site.root / 'remotes').as_uri()}.insteadOf", SERVER)
    for name, (example, used) in FLEET.items():
        files = read_tree(ROOT / "golden" / example / "input") if example else {}
        calls = [f'module "{other}" {{\n  source = "git::{urls[other]}?ref=v1.0.0"\n}}\n' for other in used]
        remote = site.remote(name, files | ({"modules.tf": "\n".join(calls)} if calls else {}))
        site.git(remote, "tag", "v1.0.0", "main")
        urls[name] = f"{SERVER}/{remote.name}"
    site.list(*urls.values())


def photograph(page_file: Path, picture: Path) -> None:
    with headless_chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 800}, color_scheme="light", offline=True)
        page.goto(page_file.as_uri())
        page.get_by_role("button", name=OPENED, exact=True).click()
        page.mouse.move(0, 0)
        page.evaluate("document.activeElement.blur(); scrollTo(0, 0)")
        table = page.locator("#repositories").bounding_box()
        page.screenshot(
            path=picture,
            full_page=True,
            clip={"x": 0, "y": 0, "width": 1280, "height": table["y"] + table["height"] + 20},
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--keep-page", type=Path, metavar="FILE", help="also copy the page here")
    given = parser.parse_args()
    toolchain = ROOT / subprocess.check_output([ROOT / "scripts/toolchain"], text=True).strip()
    with tempfile.TemporaryDirectory() as folder:
        site = Site(Path(folder))
        publish(site)
        mirror = mirror_settings(folder, toolchain / "with-template")
        site.bulk("--dry-run", "--verify", "--engine", toolchain / "bin/terraform", "--exit-zero", env=mirror)
        photograph(site.work / "report.html", ROOT / "docs/report.png")
        if given.keep_page:
            shutil.copyfile(site.work / "report.html", given.keep_page)


if __name__ == "__main__":
    main()

"""Times the commands that work on a live stack.

    python benchmarks/live.py one [--cloud]   `rehearse` beside the root module's own `init` and `plan`
    python benchmarks/live.py many [--cloud]  the same for 40 root modules, beside a loop of `init` and `plan`
    python benchmarks/live.py aws             the same for 300 AWS resources, with 50 ms added to each request
    python benchmarks/live.py ignored         what `rehearse` copies, without and with 1 GB of git-ignored files
    python benchmarks/live.py state           its memory with a state of 100 MB, beside that of `json.load` (Linux)
    python benchmarks/live.py plan            `verify --plan` with 100 and 1,000 template_dirs, and at its size limit

aws and --cloud use the real AWS provider and an S3 backend, against a mock on 127.0.0.1. Without it, state is local and
the providers are small. The two sides take turns, each in a fresh checkout. Medians are reported.
"""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

ROOT = Path(__file__).resolve().parent.parent
sys.path[:0] = [str(ROOT), str(ROOT / "tests")]

from codemod.live.plan.model import MAX_PLAN_BYTES  # noqa: E402
from support import Engine  # noqa: E402
from support.live import BOOT, IGNORED, Stack, under  # noqa: E402
from support.servers import cloud  # noqa: E402

CODEMOD = (sys.executable, "-m", "codemod")
SMALL = BOOT | {
    "more.tf": 'resource "random_pet" "name" {}\nresource "tls_private_key" "key" { algorithm = "ED25519" }\n'
}
AWS = """\
resource "aws_ssm_parameter" "setting" {
  count = 100
  name  = "/web/${count.index}"
  type  = "String"
  value = count.index
}
resource "aws_iam_role" "role" {
  count = 100
  name  = "web-${count.index}"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "ec2.amazonaws.com" } }]
  })
}
resource "aws_cloudwatch_log_group" "log" {
  count = 50
  name  = "web-${count.index}"
}
resource "aws_security_group" "group" {
  count = 49
  name  = "web-${count.index}"
}
"""
READS_IGNORED = 'output "version" { value = file("${path.module}/../build/version.txt") }\n'
ARCHIVE = """\
data "archive_file" "zip" {
  type        = "zip"
  source_file = "${path.module}/boot.tpl"
  output_path = "${path.module}/../build/boot.zip"
}
"""
FILLER = """\
variable "copies" {}
resource "terraform_data" "filler" {
  count            = var.copies
  triggers_replace = [for line in range(100) : format("%0500d", line)]
}
"""
DELAY = 0.05
STATE_BYTES = 100 << 20
MEMORY_CAP = 2 << 30


def timed(action: Callable[[], object]) -> tuple[float, float]:
    """Seconds on the clock, and on the processors."""

    def now() -> tuple[float, float]:
        return time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = now()
    action()
    return now()[0] - before[0], now()[1] - before[1]


def compare(sides: dict[str, Callable[[], object]], runs: int, reset: Callable[[], object] = lambda: None) -> None:
    times: dict[str, list[tuple[float, float]]] = {name: [] for name in sides}
    for _ in range(runs):
        for name, action in sides.items():
            reset()
            times[name].append(timed(action))
    medians = {name: [*map(statistics.median, zip(*found, strict=True))] for name, found in times.items()}
    first = next(iter(medians.values()))
    for name, (clock, processor) in medians.items():
        ratios = f"{clock / first[0]:.2f}x", f"{processor / first[1]:.2f}x"
        print(f"{name:22} {clock:7.2f} s  {ratios[0]}   processor {processor:7.2f} s  {ratios[1]}")


def new_stack(folder: Path, *groups: str) -> Stack:
    script = ["bash", ROOT / "scripts/toolchain", *groups]
    toolchain = Path(subprocess.run(script, check=True, stdout=subprocess.PIPE, text=True).stdout.strip())
    return Stack(Engine(toolchain, "bin/terraform"), folder)


def rehearse(stack: Stack, proved: int = 1, command: Sequence[object] = CODEMOD) -> None:
    report = json.loads(stack.run(*command, "rehearse", "--format=json", providers="without-template"))
    assert [one["verdict"] for one in report["workspaces"]] == ["proved"] * proved


def beside_init_and_plan(stack: Stack, names: list[str], runs: int) -> None:
    def init_and_plan() -> None:
        for name in names:
            stack.tf("init", folder=name)
            stack.tf("plan", folder=name)

    sides = {"init and plan": init_and_plan, "rehearse": lambda: rehearse(stack, len(names))}
    compare(sides, runs, lambda: stack.git("clean", "-qfdx"))


def root_modules(folder: Path, roots: int, runs: int, *, on_cloud: bool) -> None:
    stack = new_stack(folder, "cloud") if on_cloud else new_stack(folder)
    names = [f"root-{number}" for number in range(roots)]
    with ExitStack() as cleanup:
        if on_cloud:
            mock = cleanup.enter_context(cloud.mock_cloud(stack.engine.toolchain, folder))
            stack.env |= mock.env
            stack.more_providers = ["cloud/plugins"]
        for name in names:
            local = f'terraform {{\n  backend "local" {{\n    path = "{folder}/{name}.tfstate"\n  }}\n}}\n'
            files = cloud.INSTANCE | {"b.tf": mock.settings(name)} if on_cloud else SMALL | {"b.tf": local}
            stack.up(under(name, files), folder=name)
        beside_init_and_plan(stack, names, runs)


@contextmanager
def delayed(url: str) -> Iterator[int]:
    """The port of a proxy on 127.0.0.1 that holds each request back, as a network would."""

    class Proxy(BaseHTTPRequestHandler):
        protocol_version, wbufsize = "HTTP/1.1", -1

        def forward(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            time.sleep(DELAY)
            with closing(HTTPConnection(urlsplit(url).netloc)) as connection:
                connection.request(self.command, self.path, body, dict(self.headers))
                answer = connection.getresponse()
                self.send_response_only(answer.status)
                for name, value in answer.getheaders():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(answer.read())

        do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = forward

    ThreadingHTTPServer.request_queue_size = 128
    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port
        server.shutdown()


def aws_resources(folder: Path, runs: int) -> None:
    stack = new_stack(folder, "cloud")
    with cloud.mock_cloud(stack.engine.toolchain, folder) as mock, delayed(mock.url) as port:
        distant = cloud.Cloud(port, folder / "moto.log")
        stack.env |= distant.env
        stack.more_providers = ["cloud/plugins"]
        stack.up(under("web", cloud.INSTANCE | {"b.tf": distant.settings("web"), "more.tf": AWS}), folder="web")
        beside_init_and_plan(stack, ["web"], runs)


def ignored_files(folder: Path, runs: int) -> None:
    """The engine is a script that notes how much the private folder holds whenever a plan starts."""
    stack, sizes = new_stack(folder), folder / "sizes"
    stack.env |= {"TMPDIR": str(stack.temporary), "PATH": f"{folder}:{stack.env['PATH']}"}
    measure = f'[ "$1" = plan ] && du -sk "$TMPDIR" >>{sizes}'
    (folder / "terraform").write_text(f'#!/bin/sh\n{measure}\nexec {stack.engine.binary} "$@"\n')
    (folder / "terraform").chmod(0o755)
    stack.write({".gitignore": IGNORED + "node_modules/\nbuild/\n", "build/version.txt": "1"})
    for name in "abcd":
        stack.up(under(name, BOOT | {"more.tf": READS_IGNORED + (ARCHIVE if name in "cd" else "")}), folder=name)
    for title in ("without them", "beside 1 GB"):
        sizes.write_text("")
        seconds = statistics.median(timed(lambda: rehearse(stack, 4))[0] for _ in range(runs))
        peak = max(int(line.split()[0]) for line in sizes.read_text().splitlines())
        print(f"{title:22} {seconds:7.2f} s   private folder {peak:,} kB")
        megabyte = "x" * (1 << 20)
        folders = ("build", "node_modules", "a/node_modules", "c/node_modules")
        if title == "without them":
            stack.write({f"{name}/{number}.bin": megabyte for name in folders for number in range(256)})


def large_state(folder: Path) -> None:
    stack, peak = new_stack(folder), folder / "peak"
    stack.up(BOOT | {"more.tf": FILLER}, "-var=copies=1")
    state = json.loads((path := stack.top / "terraform.tfstate").read_text())
    [filler] = (resource for resource in state["resources"] if resource["name"] == "filler")
    [first] = filler["instances"]
    copies = STATE_BYTES // len(json.dumps(first))
    filler["instances"] = [first | {"index_key": number} for number in range(copies)]
    path.write_text(json.dumps(state, indent=2))
    stack.write({"terraform.tfvars": f"copies = {copies}\n"})
    note = f"open({str(peak)!r}, 'w').write(re.search(r'VmHWM:\\s*(\\d+)', open('/proc/self/status').read())[1])"
    python = [sys.executable, "-c"]
    start = f"import atexit, re; atexit.register(lambda: {note}); "
    sides = {
        "json.load": lambda: stack.run(*python, f"{start}import json; json.load(open('terraform.tfstate'))"),
        "rehearse": lambda: rehearse(stack, 1, [*python, f"{start}from codemod.cli import main; main()"]),
    }
    print(f"state of {path.stat().st_size >> 20} MB, {copies:,} instances")
    for name, action in sides.items():
        seconds, _ = timed(action)
        print(f"{name:22} {seconds:7.2f} s   own process {int(peak.read_text()) >> 10:,} MB")


def plan_with(folders: int) -> str:
    changes, blocks = [], []
    each = {"references": ["each.value"]}
    for number in range(folders):
        old = {"actions": ["forget"], "before": {"destination_dir": f"./out/{number}"}}
        changes.append({"address": f"template_dir.d{number}", "type": "template_dir", "change": old})
        blocks.append(
            {
                "address": f"local_file.d{number}",
                "expressions": {"filename": each, "content": each, "file_permission": {}},
            }
        )
        for name in "abcde":
            new = {"actions": ["create"], "after": {"filename": f"./out/{number}/{name}", "content": name}}
            address = f'local_file.d{number}["{name}"]'
            changes.append({"address": address, "type": "local_file", "index": name, "change": new})
    changes = [
        change | {"mode": "managed", "name": change["address"].split(".")[1].split("[")[0]} for change in changes
    ]
    document = {"resource_changes": changes, "configuration": {"root_module": {"resources": blocks}}}
    return json.dumps({"format_version": "1.2", **document}, separators=(",", ":"))


def plan_check(folder: Path, runs: int) -> None:
    def check(folders: int) -> Callable[[], object]:
        (path := folder / f"{folders}.json").write_text(plan_with(folders))
        return lambda: subprocess.run(
            [*CODEMOD, "verify", "--plan", path],
            check=True,
            stdout=subprocess.DEVNULL,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP)),
        )

    compare({f"{count:,} template_dirs": check(count) for count in (100, 1000)}, runs)
    seconds, _ = timed(check(int(MAX_PLAN_BYTES / len(plan_with(10_000)) * 9_700)))
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10
    print(f"just under {MAX_PLAN_BYTES >> 20} MB, with a cap of 2 GB: {seconds:.0f} s, {peak:,} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["one", "many", "aws", "ignored", "state", "plan"])
    parser.add_argument("--cloud", action="store_true")
    parser.add_argument("--roots", type=int, default=40)
    parser.add_argument("--runs", type=int, default=3)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if given.what == "plan":
            plan_check(Path(folder), given.runs)
        elif given.what == "aws":
            aws_resources(Path(folder), given.runs)
        elif given.what == "ignored":
            ignored_files(Path(folder), given.runs)
        elif given.what == "state":
            large_state(Path(folder))
        else:
            root_modules(Path(folder), 1 if given.what == "one" else given.roots, given.runs, on_cloud=given.cloud)


if __name__ == "__main__":
    main()

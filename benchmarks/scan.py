"""Times `codemod status --scan` on a mock of S3, beside a loop of `init` and `state pull`.

    python benchmarks/scan.py [--states 1000] [--loop 50]

The loop is timed for some of the states, and scaled to all of them.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from measuring import measure, prepare

from support.servers.cloud import BUCKET, Cloud, mock_cloud
from support.toolchain import install


def state(number: int) -> bytes:
    """About 50 KB. Every tenth needs the provider."""
    built_in = 'provider["terraform.io/builtin/terraform"]'
    server = {"mode": "managed", "type": "terraform_data", "provider": built_in}
    instances = [{"schema_version": 0, "attributes": {"id": "x" * 1000}}]
    resources = [server | {"name": f"server{index}", "instances": instances} for index in range(45)]
    if number % 10 == 0:
        provider = 'provider["registry.terraform.io/hashicorp/template"]'
        resources.append(resources[0] | {"mode": "data", "type": "template_file", "provider": provider})
    header = {"version": 4, "terraform_version": "1.15.5", "serial": 1, "lineage": str(number), "outputs": {}}
    return json.dumps(header | {"resources": resources}).encode()


def upload(cloud: Cloud, prefix: str, count: int) -> None:
    def put(number: int) -> None:
        url = f"{cloud.url}/{BUCKET}/{prefix}/{number}/terraform.tfstate"
        request = urllib.request.Request(url, state(number), {"Content-Type": "text/plain"}, method="PUT")
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).close()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(put, range(count)))


def loop_seconds(cloud: Cloud, toolchain: Path, folder: Path, count: int) -> float:
    started = time.perf_counter()
    for number in range(count):
        (root := folder / str(number)).mkdir()
        (root / "main.tf").write_text(cloud.settings(f"all/{number}/terraform.tfstate").partition('provider "aws"')[0])
        for arguments in (["init", f"-plugin-dir={toolchain}/with-template"], ["state", "pull"]):
            subprocess.run([toolchain / "bin/terraform", *arguments], cwd=root, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--states", type=int, default=1000)
    parser.add_argument("--loop", type=int, default=50)
    given = parser.parse_args()
    prepare()
    toolchain, sizes = install("cloud"), {"tenth": given.states // 10, "all": given.states}
    with tempfile.TemporaryDirectory() as scratch, mock_cloud(toolchain, folder := Path(scratch)) as cloud:
        os.environ |= cloud.env | {"TF_CLI_CONFIG_FILE": os.devnull}
        for prefix, count in sizes.items():
            upload(cloud, prefix, count)
        costs = measure([(["codemod", "status", "--scan", f"s3://{BUCKET}/{prefix}"], folder) for prefix in sizes], 3)
        loop = loop_seconds(cloud, toolchain, folder, given.loop) * given.states / given.loop
    for count, cost in zip(sizes.values(), costs, strict=True):
        assert cost.exit_code == 1
        print(f"--scan, {count:,} states: {cost.seconds:.1f} s, {cost.megabytes:.0f} MB")
    print(f"the loop, scaled from {given.loop}: {loop:.0f} s, which is {loop / costs[-1].seconds:.1f}x the time")


if __name__ == "__main__":
    main()

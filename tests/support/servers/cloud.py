"""A mock of AWS on 127.0.0.1, and settings under which the real provider and backend can reach nothing else."""

import os
import re
import subprocess
import time
import urllib.request
from contextlib import contextmanager

from support.servers import free_port

BUCKET = "states"
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Cloud:
    def __init__(self, port, log):
        self.url, self._log = f"http://127.0.0.1:{port}", log
        own = (name for name in os.environ if name.startswith("AWS_") and name != "AWS_CA_BUNDLE")  # it cannot be empty
        self.env = dict.fromkeys(own, "") | {
            "AWS_ACCESS_KEY_ID": "fake",
            "AWS_SECRET_ACCESS_KEY": "fake",
            "AWS_REGION": "us-east-1",
            "AWS_ENDPOINT_URL": self.url,  # for every service
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "NO_PROXY": "127.0.0.1",
        }

    def settings(self, key):
        endpoints = "".join(f'    {service} = "{self.url}"\n' for service in ("ec2", "iam", "s3", "sts"))
        return f"""\
terraform {{
  backend "s3" {{
    bucket                  = "{BUCKET}"
    key                     = "{key}"
    use_lockfile            = true
    use_path_style          = true
    skip_metadata_api_check = true
    endpoints               = {{ s3 = "{self.url}", iam = "{self.url}", sts = "{self.url}" }}
  }}
}}
provider "aws" {{
  skip_metadata_api_check = true
  endpoints {{
{endpoints}  }}
}}
"""

    def request(self, method, path, body=None):
        headers = {"Content-Type": "application/json"} if body else {}
        with _DIRECT.open(urllib.request.Request(self.url + path, body, headers, method=method)) as answer:
            return answer.read().decode()

    def writes(self):
        """Each request so far that could change the bucket. Taking a lock is one."""
        return re.findall(rf"(?:PUT|POST|DELETE) /{BUCKET}\S*", self._log.read_text())


@contextmanager
def mock_cloud(toolchain, folder):
    port = free_port()
    cloud, command = Cloud(port, folder / "moto.log"), toolchain / "cloud/bin/moto_server"
    with (
        (folder / "moto.log").open("w") as log,
        subprocess.Popen(
            [command, "-H", "127.0.0.1", "-p", str(port)], env=os.environ | cloud.env, stdout=log, stderr=log
        ) as server,
    ):
        try:
            while "Running on" not in (folder / "moto.log").read_text():
                assert server.poll() is None, (folder / "moto.log").read_text()
                time.sleep(0.1)
            cloud.request("PUT", f"/{BUCKET}")
            yield cloud
        finally:
            server.terminate()


INSTANCE = {
    "boot.tpl": "#!/bin/sh\necho ${name} ${token}\n",
    "main.tf": """\
data "template_file" "boot" {
  template = file("${path.module}/boot.tpl")
  vars     = { name = terraform.workspace, token = "hunter2" }
}
resource "aws_instance" "web" {
  ami                         = "ami-12c6146b"
  instance_type               = "t3.micro"
  user_data                   = data.template_file.boot.rendered
  user_data_replace_on_change = true
}
""",
}

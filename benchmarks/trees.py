"""Generated Terraform code for the benchmarks. The same arguments give the same files."""

from __future__ import annotations

from pathlib import Path

_TEMPLATE = """#!/bin/sh
hostnamectl set-hostname ${name}
%{ if debug == "true" }set -x%{ endif }
exec app --port ${port} --home "$${HOME}"
"""
_VARIABLES = 'variable "name" {\n  type = string\n}\n\nvariable "debug" {\n  default = false\n}\n'


def _block(number: int) -> str:
    return f"""data "template_file" "boot_{number}" {{
  count    = 2
  template = file("${{path.module}}/boot.sh.tpl")
  vars = {{
    name  = "${{var.name}}-${{count.index}}"
    debug = var.debug
    port  = {8000 + number}
  }}
}}

resource "aws_instance" "node_{number}" {{
  count     = 2
  user_data = data.template_file.boot_{number}[count.index].rendered
}}
"""


def _other(number: int) -> str:
    return f"""resource "aws_security_group_rule" "rule_{number}" {{
  type        = "ingress"
  from_port   = {number}
  to_port     = {number}
  cidr_blocks = [for zone in range(3) : cidrsubnet("10.0.0.0/16", 8, zone)]

  lifecycle {{
    create_before_destroy = true
  }}
}}
"""


def write(folder: Path, files: dict[str, str]) -> Path:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def module(folder: Path, blocks: int = 2, other_blocks: int = 5) -> Path:
    """The template blocks stand in the middle of one file."""
    others = [_other(number) for number in range(other_blocks)]
    main = [*others[: other_blocks // 2], *map(_block, range(blocks)), *others[other_blocks // 2 :]]
    return write(folder, {"main.tf": "\n".join(main), "variables.tf": _VARIABLES, "boot.sh.tpl": _TEMPLATE})


def modules(folder: Path, count: int, one_user_in: int = 1) -> Path:
    for number in range(count):
        place = module(folder / f"team_{number // 20}" / f"app_{number}", 0 if number % one_user_in else 2)
        write(
            place,
            {
                f"{name}.tf": "\n".join(_other(100 * index + n) for n in range(8))
                for index, name in enumerate(("network", "storage"), 1)
            },
        )
    return folder


def template_dir(folder: Path, files: int) -> Path:
    main = """resource "template_dir" "conf" {
  source_dir      = "${path.module}/conf"
  destination_dir = "${path.root}/out"
  vars            = { name = var.name, debug = var.debug, port = 80 }
}
"""
    sources = {f"conf/{number // 50}/{number}.sh": f"{_TEMPLATE}# {number}\n" for number in range(files)}
    return write(folder, {"main.tf": main, "variables.tf": _VARIABLES, **sources})

variable "scripts" {
  default = ["echo one", "echo two"]
}

variable "script_type" {
  default = ""
}

locals {
  init = [for i in range(2) : templatefile("${path.module}/init.tpl", { name = "node-${i}" })]
}

data "cloudinit_config" "node" {
  count         = 2
  gzip          = false
  base64_encode = false

  part {
    filename     = "init.cfg"
    content_type = "text/cloud-config"
    content      = local.init[count.index]
    merge_type   = "list(append)+dict(recurse_array)+str()"
  }

  dynamic "part" {
    for_each = var.scripts
    content {
      content_type = coalesce(var.script_type, "text/plain")
      content      = part.value
    }
  }

  part {
    content_type = "text/x-shellscript"
    content      = ""
    filename     = ""
    merge_type   = ""
  }

  part {
    content_type = "text/plain"
    content      = "untyped"
  }
}

output "node" {
  value = data.cloudinit_config.node[*].rendered
}

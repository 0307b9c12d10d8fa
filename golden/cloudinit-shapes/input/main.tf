variable "scripts" {
  default = ["echo one", "echo two"]
}

variable "script_type" {
  default = ""
}

data "template_file" "init" {
  count    = 2
  template = file("${path.module}/init.tpl")
  vars     = { name = "node-${count.index}" }
}

data "template_cloudinit_config" "node" {
  count         = 2
  gzip          = false
  base64_encode = false

  part {
    filename     = "init.cfg"
    content_type = "text/cloud-config"
    content      = data.template_file.init[count.index].rendered
    merge_type   = "list(append)+dict(recurse_array)+str()"
  }

  dynamic "part" {
    for_each = var.scripts
    content {
      content_type = var.script_type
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
    content_type = ""
    content      = "untyped"
  }
}

output "node" {
  value = data.template_cloudinit_config.node[*].rendered
}

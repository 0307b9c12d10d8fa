terraform {
  required_providers {
    cloudinit = {
      source  = "hashicorp/cloudinit"
      version = ">= 2.3.2, <= 2.4.0"
    }
  }
}

locals {
  script = [for i in range(2) : templatefile("${path.module}/s.tpl", { n = i })]
}

data "cloudinit_config" "node_2" {
  count = 2

  # keep: the main part
  part {
    content_type = "text/x-shellscript"
    content      = local.script[count.index]
  }

  dynamic "part" {
    for_each = ["a", "b"]
    content {
      content = part.value
    }
  }
}

data "cloudinit_config" "node" {
  part {
    content = "the name is taken"
  }
}

resource "null_resource" "server" {
  count    = 2
  triggers = { user_data = data.cloudinit_config.node_2[count.index].rendered }
}

output "all" {
  value = [data.cloudinit_config.node_2.*.rendered, data.cloudinit_config.node.rendered]
}

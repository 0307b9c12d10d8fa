terraform {
  required_version = ">= 1.7"
}

variable "flavour" {
  default = "small"
}

locals {
  source = "${path.module}/flavours/${var.flavour}"
}

resource "local_file" "conf" {
  for_each = toset(coalescelist(tolist(fileset(local.source, "**"))))

  filename = "${path.root}/out/${each.value}"
  content = templatefile("${local.source}/${each.value}", {
    workers = "4"
  })
  file_permission = each.value == "hooks/start" ? "0755" : "0644"
}

removed {
  from = template_dir.conf

  lifecycle {
    destroy = false
  }
}

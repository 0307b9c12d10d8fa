terraform {
  required_version = ">= 1.7"
}

variable "enabled" {
  default = true
}

resource "local_file" "experimental" {
  for_each = var.enabled ? fileset("${path.module}/resources/experimental", "**") : toset([])

  filename = "./generated/experimental/${each.value}"
  content = templatefile("${path.module}/resources/experimental/${each.value}", {
    image = lookup(var.images, "etcd") # keep: pinned
  })
  file_permission = "0644"
}

removed {
  from = template_dir.experimental

  lifecycle {
    destroy = false
  }
}

variable "images" {
  default = {
    etcd = "etcd:3"
  }
}

locals {
  service = templatefile("${path.module}/resources/app.service", {
    "image" = var.images["etcd"],
    user    = "core",
  })
}

resource "null_resource" "start" {
  depends_on = [local_file.experimental]
}

output "service" {
  value = "${local.service}"
}

terraform {
  required_version = ">= 1.9"
}

variable "text" {
  type = string
}

locals {
  boot = tostring(templatestring(var.text, { tls = "true" }))
}

resource "local_file" "conf" {
  for_each = fileset("${path.module}/conf", "**")

  filename        = "${path.root}/out/${each.value}"
  content         = templatefile("${path.module}/conf/${each.value}", { port = "80" })
  file_permission = "0644"
}

removed {
  from = template_dir.conf

  lifecycle {
    destroy = false
  }
}

output "boot" {
  value = local.boot
}

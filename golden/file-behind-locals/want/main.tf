variable "small" {
  default = false
}

locals {
  port = 80

  large_template = file("${path.module}/large.tpl")

  boot = templatefile(var.small ? "${path.module}/small.tpl" : "${path.module}/large.tpl", { port = local.port })
}

output "boot" {
  value = local.boot
}

output "revision" {
  value = md5(local.large_template)
}

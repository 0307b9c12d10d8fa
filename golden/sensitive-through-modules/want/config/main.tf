variable "secret" {}

locals {
  config = templatefile("${path.module}/config.tpl", { secret = var.secret })
}

output "text" {
  value = local.config
}

output "name" {
  value = "config"
}

variable "enabled" {
  type = bool
}

locals {
  boot = var.enabled ? templatefile("${path.module}/boot.tpl", { port = 80 }) : ""
}

resource "terraform_data" "server" {
  count            = var.enabled ? 1 : 0
  triggers_replace = local.boot
}

output "boot" {
  value = local.boot
}

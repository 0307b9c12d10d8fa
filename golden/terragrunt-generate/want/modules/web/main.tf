locals {
  boot = templatefile("${path.module}/boot.tpl", { tls = true, port = 80 })
}

resource "terraform_data" "server" {
  triggers_replace = local.boot
}

output "boot" {
  value = local.boot
}

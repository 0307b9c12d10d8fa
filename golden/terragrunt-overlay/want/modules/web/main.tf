locals {
  boot_rendered = templatefile("${path.module}/boot.tpl", { tls = "true", port = 80 })
}

resource "terraform_data" "server" {
  triggers_replace = local.boot_rendered
}

output "boot" {
  value = local.boot_rendered
}

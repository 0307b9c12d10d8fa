locals {
  motd = templatefile("${path.module}/motd.tpl", { name = "web" })
}

output "motd" {
  value = local.motd
}

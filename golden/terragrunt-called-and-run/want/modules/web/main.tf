variable "password" {
  default   = "open sesame"
  sensitive = true
}

locals {
  boot = templatefile("${path.module}/boot.tpl", { password = var.password })
}

output "settings" {
  value     = { name = "web", boot = local.boot }
  sensitive = true
}

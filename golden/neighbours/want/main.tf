variable "port" {
  type    = number
  default = 80
}

# keep: the web tier
locals {
  web = templatefile("${path.module}/unit.tpl", { port = var.port })

  # keep: the admin tier
  admin = templatefile("${path.module}/unit.tpl", { port = var.port + 1 })
}

output "units" {
  value = {
    web   = local.web
    admin = local.admin
  }
}

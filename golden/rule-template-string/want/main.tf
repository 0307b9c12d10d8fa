terraform {
  required_version = ">= 1.9"
}

locals {
  motd = tostring(templatestring(var.motd_template, {
    host = "web"
  }))
}

output "motd" {
  value = local.motd
}

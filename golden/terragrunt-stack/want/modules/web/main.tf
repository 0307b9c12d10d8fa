terraform {
  required_version = ">= 1.9"
}

variable "text" {
  type = string
}

locals {
  boot = tostring(templatestring(var.text, { tls = "true" }))
}

output "boot" {
  value = local.boot
}

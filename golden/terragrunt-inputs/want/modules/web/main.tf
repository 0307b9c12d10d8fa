terraform {
  required_version = ">= 1.9"
}

variable "text" {
  type = string
}

variable "password" {
  type      = string
  sensitive = true
}

locals {
  boot = tostring(templatestring(var.text, { tls = "true", password = var.password }))
}

resource "terraform_data" "server" {
  triggers_replace = sha1(nonsensitive(var.password))
}

output "settings" {
  value     = { name = "web", boot = local.boot }
  sensitive = true
}

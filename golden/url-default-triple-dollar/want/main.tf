terraform {
  required_version = ">= 1.9"
}

variable "enabled" {
  type    = bool
  default = true
}

variable "pattern" {
  type    = string
  default = "https://files.example.invalid/$$${project}/$$${build}.zip"
}

locals {
  link_source = var.enabled ? replace(var.pattern, "$$", "$") : null

  link = var.enabled ? templatestring(local.link_source, {
    project = "mailer"
    build   = "abc123"
  }) : ""
}

resource "terraform_data" "download" {
  triggers_replace = local.link
}

output "link" {
  value = local.link
}

terraform {
  required_providers {
    null = { source = "hashicorp/null" }
  }
}

variable "name" {}

locals {
  text = templatefile("${path.module}/t.tpl", { name = var.name })
}

resource "null_resource" "app" {
  triggers = { text = local.text }
}

output "text" {
  value = local.text
}

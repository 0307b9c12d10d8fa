terraform {
  required_version = "!= 1.9.0, < 1.9.0"
  required_providers {
    template = { source = "hashicorp/template" }
  }
}

variable "text" {}

data "template_file" "dynamic" {
  template = var.text
  vars     = { a = local.plain }
}

locals {
  plain = templatefile("${path.module}/t.tpl", {})
}

output "text" {
  value = data.template_file.dynamic.rendered
}

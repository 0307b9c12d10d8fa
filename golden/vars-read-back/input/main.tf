variable "name" {
  default = null
}

variable "text" {
  type    = string
  default = ""
}

variable "settings" {
  default = {}
}

data "template_file" "some" {
  template = "text"
  vars     = { name = var.name, port = 80 }
}

data "template_file" "none" {
  template = var.text
  vars     = var.settings
}

resource "template_file" "kept" {
  template = ""
  vars     = var.settings
}

resource "terraform_data" "whole" {
  triggers_replace = data.template_file.some
}

output "read_back" {
  value = jsonencode([
    data.template_file.some.vars,
    data.template_file.none.vars,
    data.template_file.none.template,
    template_file.kept.vars,
    template_file.kept.template,
  ])
}

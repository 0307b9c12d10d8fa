terraform {
  required_version = ">= 1.9"
}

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

locals {
  some_template = "text"

  some_vars = tomap({
    for name, value in { name = tostring(var.name), port = "80" } : name => value
    if value != null
  })

  some_rendered = "text"

  some = {
    filename = tostring(null)
    id       = sha256(local.some_rendered)
    rendered = local.some_rendered
    template = local.some_template
    vars     = local.some_vars
  }

  none_template = concat([for text in [var.text] : text if text != ""], [tostring(null)])[0]

  none_vars = concat([
    for given in [tomap({
      for name, value in merge({}, var.settings) : name => tostring(value)
      if value != null
    })] : given
    if length(given) > 0
  ], [null])[0]

  none = tostring(templatestring(var.text, {
    for name, value in merge({}, var.settings) : name => tostring(value)
    if can(regex("^[\\pL_][\\pL\\pM\\pN_-]*$", name))
  }))

  kept_template = tostring(null)

  kept_vars = concat([
    for given in [tomap({
      for name, value in merge({}, var.settings) : name => tostring(value)
      if value != null
    })] : given
    if length(given) > 0 || jsonencode(var.settings) == "{}"
  ], [null])[0]

  kept = ""
}

resource "terraform_data" "whole" {
  triggers_replace = local.some

  depends_on = [var.name]
}

output "read_back" {
  value = jsonencode([
    local.some.vars,
    local.none_vars,
    local.none_template,
    local.kept_vars,
    local.kept_template,
  ])

  depends_on = [var.name, var.settings, var.text]
}

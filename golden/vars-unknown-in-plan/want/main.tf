resource "terraform_data" "settings" {
  input = { a = "1" }
}

locals {
  whole_map = tostring(templatefile("${path.module}/a.tpl", {
    for name, value in terraform_data.settings.output : name => value
    if can(regex("^[\\pL_][\\pL\\pM\\pN_-]*$", name))
  }))

  one_value_vars = tomap({ a = tostring(terraform_data.settings.output.a) })
  one_value      = "${terraform_data.settings.output.a}!"
}

resource "terraform_data" "each_text" {
  count = length(flatten([local.whole_map]))
}

resource "terraform_data" "each_var" {
  for_each = local.one_value_vars
}

output "counts" {
  value = [length(terraform_data.each_text), length(terraform_data.each_var)]
}

resource "terraform_data" "settings" {
  input = { a = "1" }
}

data "template_file" "whole_map" {
  template = file("${path.module}/a.tpl")
  vars     = terraform_data.settings.output
}

data "template_file" "one_value" {
  template = "$${a}!"
  vars     = { a = terraform_data.settings.output.a }
}

resource "terraform_data" "each_text" {
  count = length(flatten([data.template_file.whole_map.rendered]))
}

resource "terraform_data" "each_var" {
  for_each = data.template_file.one_value.vars
}

output "counts" {
  value = [length(terraform_data.each_text), length(terraform_data.each_var)]
}

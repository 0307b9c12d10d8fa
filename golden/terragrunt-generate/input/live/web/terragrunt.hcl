include "root" {
  path = find_in_parent_folders("root.hcl")
}

terraform {
  source = "../../modules//web"
}

generate "summary" {
  path      = "summary.tf"
  if_exists = "overwrite"
  contents  = <<TF
output "summary" {
  value = "boots with $${data.template_file.boot.rendered}, not $$${this}"
}
TF
}

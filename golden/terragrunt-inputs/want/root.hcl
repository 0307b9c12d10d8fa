locals {
  common = read_terragrunt_config(find_in_parent_folders("common.hcl"))
}

terraform {
  source = "${get_parent_terragrunt_dir()}/modules//${basename(path_relative_to_include())}"
}

inputs = merge({ password = "open sesame" }, { text = local.common.locals.boot })

locals {
  region = "north"
}

generate "versions" {
  path      = "versions.tf"
  if_exists = "overwrite"
  contents  = <<-TF
    terraform {
      required_version = ">= 1.4"
    }

    # keep: every unit says where it runs
    output "region" {
      value = "${local.region}"
    }
  TF
}

locals {
  region = "north"
}

generate "versions" {
  path      = "versions.tf"
  if_exists = "overwrite"
  contents  = <<-TF
    terraform {
      required_version = ">= 1.4"

      required_providers {
        template = {
          source  = "hashicorp/template"
          version = "~> 2.2"
        }
      }
    }

    provider "template" {}

    # keep: every unit says where it runs
    output "region" {
      value = "${local.region}"
    }
  TF
}

include "root" {
  path = find_in_parent_folders("root.hcl")
}

locals {
  region = "south"
}

generate "main" {
  path      = "main.tf"
  if_exists = "overwrite"
  contents  = <<-TF
    data "template_file" "motd" {
      template = file("$${path.module}/motd.tpl")
      vars = {
        greeting = "hello"
        region   = "${local.region}"
      }
    }

    data "template_file" "inline" {
      template = "port $$${port}"
      vars     = { port = 80 }
    }

    output "motd" {
      %{ if local.region == "south" }
      description = "only in the south"
      %{ endif }
      value = "$${data.template_file.motd.rendered}$${data.template_file.inline.rendered}"
    }
  TF
}

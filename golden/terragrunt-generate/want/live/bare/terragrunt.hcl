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
    locals {
      motd = templatefile("$${path.module}/motd.tpl", {
        greeting = "hello"
        region   = "${local.region}"
      })

      inline = "port 80"
    }

    output "motd" {
      %{ if local.region == "south" }
      description = "only in the south"
      %{ endif }
      value = "$${local.motd}$${local.inline}"
    }
  TF
}

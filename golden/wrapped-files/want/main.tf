terraform {
  required_version = "~> 1.5.0"
}

locals {
  joined_vars = {
    name = "a"
  }

  joined = "${templatefile("${path.module}/head.sh", local.joined_vars)}${templatefile("${path.module}/body.sh", local.joined_vars)}"
}

locals {
  unix = replace(templatefile("${path.module}/body.sh", {
    name = "a"
  }), "\r\n", "\n")
}

locals {
  trimmed = chomp(templatefile("${path.module}/body.sh", {
    name = "a"
  }))
}

output "all" {
  value = [local.joined, local.unix, local.trimmed]
}

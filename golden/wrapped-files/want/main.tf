locals {
  joined_vars = {
    name = "a"
  }

  joined = "${templatefile("${path.module}/head.sh", local.joined_vars)}${templatefile("${path.module}/body.sh", local.joined_vars)}"

  unix = replace(templatefile("${path.module}/body.sh", {
    name = "a"
  }), "\r\n", "\n")

  trimmed = chomp(templatefile("${path.module}/body.sh", {
    name = "a"
  }))
}

output "all" {
  value = [local.joined, local.unix, local.trimmed]
}

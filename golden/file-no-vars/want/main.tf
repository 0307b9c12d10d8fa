locals {
  script = templatefile("script.sh", {})
}

locals {
  unreferenced = templatefile("script.sh", {})
}

output "script" {
value = local.script
}

locals {
  script = templatefile("script.sh", {})

  unreferenced = templatefile("script.sh", {})
}

output "script" {
value = local.script
}

locals {
  script = templatefile("script.sh", {})
}

output "script" {
value = local.script
}

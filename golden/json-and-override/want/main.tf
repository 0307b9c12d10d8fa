locals {
  native = templatefile("${path.module}/t.tpl", { n = "overridden" })
}

output "from_json" {
  value = local.json
}

locals {
  a = templatefile("${path.module}/a.tpl", { price = "5", var = "HOME" })
}

output "a" {
  value = local.a
}

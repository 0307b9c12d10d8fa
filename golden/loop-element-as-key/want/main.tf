variable "names" {
  type    = list(string)
  default = ["web", "db"]
}
locals {
  t = [for name in var.names : templatefile("${path.module}/t.tpl", { a = jsonencode({ (name) = 80 }) })]
}
output "o" { value = local.t }

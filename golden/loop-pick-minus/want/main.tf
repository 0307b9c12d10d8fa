variable "ports" {
  type    = list(number)
  default = [10]
}
locals {
  t = [for port in var.ports : templatefile("${path.module}/t.tpl", { a = port - 1 })]
}
output "o" { value = local.t }

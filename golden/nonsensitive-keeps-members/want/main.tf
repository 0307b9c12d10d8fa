variable "pw" {
  default   = "s3"
  sensitive = true
}
locals {
  t = templatefile("${path.module}/t.tpl", nonsensitive(sensitive({ a = var.pw })))
}
output "o" {
  value     = local.t
  sensitive = true
}

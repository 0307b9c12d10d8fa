variable "secret" {}

locals {
  text = templatefile("${path.module}/t.tpl", { secret = var.secret })
}

output "text" {
  value = local.text
}

variable "pool" {
  type = string
}

locals {
  boot = templatefile("${path.module}/boot.sh.tpl", {
    pool = var.pool
  })
}

resource "terraform_data" "group" {
  triggers_replace = local.boot
}

output "boot" {
  value = local.boot
}

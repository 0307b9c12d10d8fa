variable "debug" {
  type    = string
  default = "no"
}

locals {
  boot = "the obvious name is taken here only"
}

output "boot" {
  value = "${local.boot}: ${local.boot_rendered}"
}

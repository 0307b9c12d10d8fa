terraform {
  required_version = ">= 1.9"
}

variable "custom" {
  default = null
}

locals {
  userdata_source = [for _ in range(2) : coalesce(var.custom, file("${path.module}/default.tpl"))]
  userdata        = [for i in range(2) : tostring(templatestring(local.userdata_source[i], { n = tostring(i) }))]
}

output "all" {
  value = local.userdata
}

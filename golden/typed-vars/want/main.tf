variable "debug" {
  type = bool
}

variable "mode" {}

variable "port" {
  default = 80
}

variable "name" {
  type    = string
  default = "a"
}

locals {
  conf = templatefile("${path.module}/conf.tpl", {
    debug = tostring(var.debug)
    mode  = tostring(var.mode)
    size  = "3"
    port  = var.port
    name  = var.name
  })

  bare = templatefile("${path.module}/bare.tpl", { n = "7" })
}

output "conf" {
  value = local.conf
}

output "bare" {
  value = jsonencode(local.bare)
}

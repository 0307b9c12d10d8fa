variable "extra" {
  type    = any
  default = {}
}

variable "nothing" {
  type    = map(string)
  default = null
}

locals {
  merged = templatefile("${path.module}/on.tpl", {
    for name, value in merge({ on = false }, var.extra) : name => tostring(value)
    if can(regex("^[\\pL_][\\pL\\pM\\pN_-]*$", name))
  })

  null = templatefile("${path.module}/plain.tpl", {
    for name, value in merge({}, var.nothing) : name => value
    if can(regex("^[\\pL_][\\pL\\pM\\pN_-]*$", name))
  })

  keys = templatefile("${path.module}/dead.tpl", {
    "with-dash" = "d"
    unused      = null
    missing     = null
  })
}

output "all" {
  value = [local.merged, local.null, local.keys]
}

variable "base" {}
variable "globs" {}

variable "params" {
  type = map(string)
}

locals {
  doc = { for key, _ in toset(flatten([for g in var.globs : fileset(var.base, g)])) : key => {
    rendered = tostring(templatefile("${var.base}/${key}", merge({}, var.params)))
  } }
}

output "all" {
  value = [for d in local.doc : yamldecode(d.rendered)]
}

variable "os" {}

locals {
  a = templatefile(var.os == "linux" ? "${path.module}/linux.tpl" : "${path.module}/windows.tpl", { on = "true" })
}

locals {
  b = tostring(templatefile(format("%s/%s.tpl", path.module, var.os), { on = "true" }))
}

locals {
  c = templatefile("${path.module}/linux.tpl", { on = false })
}

output "all" {
  value = [local.a, local.b, local.c]
}

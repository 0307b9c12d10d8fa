variable "os" {}

locals {
  a = templatefile(var.os == "linux" ? "${path.module}/linux.tpl" : "${path.module}/windows.tpl", { on = "true" })

  b = tostring(templatefile(format("%s/%s.tpl", path.module, var.os), { on = "true" }))

  c = templatefile("${path.module}/linux.tpl", { on = false })
}

output "all" {
  value = [local.a, local.b, local.c]
}

locals {
  boot_rendered = tostring(templatefile("${path.module}/boot.tpl", {
    debug = tostring(var.debug)
  }))
}

locals {
  motd = templatefile("${path.module}/motd.tpl", { engine = "OpenTofu" })
}

locals {
  boot = [for i in range(var.nodes) : templatefile("${path.module}/boot.sh.tpl", {
    name  = "web-${i}"
    port  = var.port            # only interpolated
    debug = tostring(var.debug) # compared with "true"
  })]
}

output "user_data" {
  value = local.boot
}

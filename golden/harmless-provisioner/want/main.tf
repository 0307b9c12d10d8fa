resource "null_resource" "probe" {
  provisioner "local-exec" {
    command = "uname -a"
  }
}

locals {
  # can() keeps this unknown until its argument is applied, so that readers wait.
  boot = can(null_resource.probe) ? (
    templatefile("${path.module}/boot.tpl", { port = 80 })
  ) : null
}

output "boot" {
  value = local.boot
}

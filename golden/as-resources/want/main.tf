locals {
  a = templatefile("${path.module}/t.tpl", { n = 1 })
}

data "cloudinit_config" "a" {
  gzip = false
  part {
    content = local.a
  }
}

output "all" {
  value = [local.a, data.cloudinit_config.a.rendered]
}

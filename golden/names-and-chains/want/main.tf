locals {
  config_rendered_2 = templatefile("${path.module}/t.tpl", { v = local.config })

  config-outer = templatefile("${path.module}/t.tpl", { v = indent(2, local.config_rendered_2) })
}

output "all" {
  value = [local.config, local.config_rendered, local.config-outer]
}

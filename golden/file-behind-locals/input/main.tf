variable "small" {
  default = false
}

locals {
  port = 80

  small_template = file("${path.module}/small.tpl")
  large_template = file("${path.module}/large.tpl")
}

data "template_file" "boot" {
  template = local.chosen
  vars     = { port = local.port }
}

output "boot" {
  value = data.template_file.boot.rendered
}

output "revision" {
  value = md5(local.large_template)
}

variable "secret" {}

data "template_file" "config" {
  template = file("${path.module}/config.tpl")
  vars     = { secret = var.secret }
}

output "text" {
  value = data.template_file.config.rendered
}

output "name" {
  value = "config"
}

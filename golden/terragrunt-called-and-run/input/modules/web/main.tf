variable "password" {
  default   = "open sesame"
  sensitive = true
}

data "template_file" "boot" {
  template = file("${path.module}/boot.tpl")
  vars     = { password = var.password }
}

output "settings" {
  value = { name = "web", boot = data.template_file.boot.rendered }
}

variable "text" {
  type = string
}

variable "password" {
  type      = string
  sensitive = true
}

data "template_file" "boot" {
  template = var.text
  vars     = { tls = true, password = var.password }
}

resource "terraform_data" "server" {
  triggers_replace = sha1(nonsensitive(var.password))
}

output "settings" {
  value = { name = "web", boot = data.template_file.boot.rendered }
}

variable "text" {
  type = string
}

data "template_file" "boot" {
  template = var.text
  vars     = { tls = true }
}

output "boot" {
  value = data.template_file.boot.rendered
}

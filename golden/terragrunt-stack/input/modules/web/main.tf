variable "text" {
  type = string
}

data "template_file" "boot" {
  template = var.text
  vars     = { tls = true }
}

resource "template_dir" "conf" {
  source_dir      = "${path.module}/conf"
  destination_dir = "${path.root}/out"
  vars            = { port = "80" }
}

output "boot" {
  value = data.template_file.boot.rendered
}

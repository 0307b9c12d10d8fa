data "template_file" "boot" {
  template = file("${path.module}/boot.tpl")
  vars     = { tls = true, port = 80 }
}

resource "terraform_data" "server" {
  triggers_replace = data.template_file.boot.rendered
}

output "boot" {
  value = data.template_file.boot.rendered
}

data "template_file" "motd" {
  template = file("${path.module}/motd.tpl")
  vars     = { name = "web" }
}

output "motd" {
  value = data.template_file.motd.rendered
}

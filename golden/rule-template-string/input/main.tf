data "template_file" "motd" {
  template = var.motd_template

  vars = {
    host = "web"
  }
}

output "motd" {
  value = data.template_file.motd.rendered
}

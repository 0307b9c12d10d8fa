data "template_file" "motd" {
  template = "hello"
}

output "motd" {
  value = data.template_file.motd.rendered
}

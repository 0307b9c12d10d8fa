data "template_file" "startup" {
  template = file("${path.module}/startup.sh.tpl")
  vars = {
    port  = var.port
    debug = var.debug
  }
}

output "user_data" {
  value = data.template_file.startup.rendered
}

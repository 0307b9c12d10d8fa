data "template_file" "boot" {
  count    = var.nodes
  template = file("${path.module}/boot.sh.tpl")

  vars = {
    name  = "web-${count.index}"
    port  = var.port  # only interpolated
    debug = var.debug # compared with "true"
  }
}

output "user_data" {
  value = data.template_file.boot[*].rendered
}

data "template_file" "boot" {
  template = file("${path.module}/boot.tpl")
  vars = {
    debug = var.debug
  }
}

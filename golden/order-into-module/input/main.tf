resource "local_file" "ready" {
  filename = "${path.root}/out/ready"
  content  = "yes"
}

data "template_file" "command" {
  template   = file("${path.module}/command.tpl")
  vars       = { file = "out/ready" }
  depends_on = [local_file.ready]
}

module "runner" {
  source  = "./runner"
  command = data.template_file.command.rendered
}

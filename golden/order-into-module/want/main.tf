resource "local_file" "ready" {
  filename = "${path.root}/out/ready"
  content  = "yes"
}

locals {
  # Only the first element is used: the rest must be there before it.
  command = [templatefile("${path.module}/command.tpl", { file = "out/ready" }), local_file.ready][0]
}

module "runner" {
  source  = "./runner"
  command = local.command
}

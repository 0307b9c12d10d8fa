resource "local_file" "token" {
  filename = "out/token"
  content  = "abc"
}

locals {
  path = templatefile("${path.module}/path.tpl", { file = local_file.token.filename })
}

data "local_file" "token" {
  filename = trimspace(local.path)

  depends_on = [local_file.token]
}

locals {
  command = templatefile("${path.module}/path.tpl", { file = local_file.token.filename })
}

module "copy" {
  source = "./copy"
  file   = trimspace(local.command)
}

output "token" {
  value = data.local_file.token.content
}

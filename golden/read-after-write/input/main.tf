resource "local_file" "token" {
  filename = "out/token"
  content  = "abc"
}

data "template_file" "path" {
  template = file("${path.module}/path.tpl")
  vars     = { file = local_file.token.filename }
}

data "local_file" "token" {
  filename = trimspace(data.template_file.path.rendered)
}

data "template_file" "command" {
  template   = file("${path.module}/path.tpl")
  vars       = { file = local_file.token.filename }
  depends_on = [local_file.token]
}

module "copy" {
  source = "./copy"
  file   = trimspace(data.template_file.command.rendered)
}

output "token" {
  value = data.local_file.token.content
}

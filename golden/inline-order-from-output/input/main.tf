module "app" {
  source = "./app"
  text   = terraform_data.note.output
}

data "template_file" "note" {
  template = "ready"
  vars     = { wait_for = module.app.network }
}

resource "terraform_data" "note" {
  input = data.template_file.note.rendered
}

output "text" {
  value = module.app.text
}

resource "terraform_data" "name" {
  input = "web"
}

data "template_file" "host" {
  count    = 1
  template = "$${name}.example.org"
  vars     = { name = terraform_data.name.input }
}

data "local_file" "zones" {
  count    = length(data.template_file.host)
  filename = "${path.module}/zones"
}

resource "terraform_data" "zone" {
  for_each = toset(split(" ", trimspace(data.local_file.zones[0].content)))
}

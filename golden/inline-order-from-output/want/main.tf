module "app" {
  source = "./app"
  text   = terraform_data.note.output
}

locals {
  note = "ready"
}

resource "terraform_data" "note" {
  input = local.note

  depends_on = [module.app.network]
}

output "text" {
  value = module.app.text
}

resource "terraform_data" "name" {
  input = "web"
}

locals {
  host = [for _ in range(1) : "${terraform_data.name.input}.example.org"]
}

data "local_file" "zones" {
  count    = length(local.host)
  filename = "${path.module}/zones"
}

resource "terraform_data" "zone" {
  for_each = toset(split(" ", trimspace(data.local_file.zones[0].content)))
}

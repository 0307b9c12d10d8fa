locals {
  site_rendered = { for key, _ in toset(["a", "b"]) : key => templatefile("${path.module}/site.tpl", { name = key }) }

  site = { for key, _ in toset(["a", "b"]) : key => {
    id       = sha256(local.site_rendered[key])
    rendered = local.site_rendered[key]
  } }

  node = [for i in range(2) : {
    rendered = templatefile("${path.module}/site.tpl", { name = i })
  }]
}

resource "terraform_data" "site" {
  for_each = local.site
  input    = each.value.rendered
}

module "reader" {
  source = "./reader"
  pages  = local.node
}

locals {
  spare = [for _ in range(2) : "spare"]

  number_template = tostring(5)
  number          = tostring(5)
}

output "number" {
  value = local.number_template
}

output "spares" {
  value = [length(local.spare), [for text in local.spare : sha256(text)]]
}

output "sites" {
  value = { for name, site in local.site : name => [site.id, terraform_data.site[name].output] }
}

output "nodes" {
  value = [length(local.node), module.reader.text]
}

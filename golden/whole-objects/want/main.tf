locals {
  site_rendered = { for key, _ in toset(["a", "b"]) : key => templatefile("${path.module}/site.tpl", { name = key }) }

  site = { for key, _ in toset(["a", "b"]) : key => {
    id       = sha256(local.site_rendered[key])
    rendered = local.site_rendered[key]
  } }
}

locals {
  node_template = [for _ in range(2) : file("${path.module}/site.tpl")]

  node_vars = [for i in range(2) : tomap({ name = tostring(i) })]

  node_rendered = [for i in range(2) : templatefile("${path.module}/site.tpl", { name = i })]

  node = [for i in range(2) : {
    filename = null
    id       = sha256(local.node_rendered[i])
    rendered = local.node_rendered[i]
    template = local.node_template[i]
    vars     = local.node_vars[i]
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

output "sites" {
  value = { for name, site in local.site : name => [site.id, terraform_data.site[name].output] }
}

output "nodes" {
  value = [length(local.node), module.reader.text]
}

data "template_file" "site" {
  for_each = toset(["a", "b"])
  template = file("${path.module}/site.tpl")
  vars     = { name = each.key }
}

data "template_file" "node" {
  count    = 2
  template = file("${path.module}/site.tpl")
  vars     = { name = count.index }
}

resource "terraform_data" "site" {
  for_each = data.template_file.site
  input    = each.value.rendered
}

module "reader" {
  source = "./reader"
  pages  = data.template_file.node
}

data "template_file" "spare" {
  count    = 2
  template = "spare"
}

data "template_file" "number" {
  template = 5
}

output "number" {
  value = data.template_file.number.template
}

output "spares" {
  value = [length(data.template_file.spare.*.id), data.template_file.spare.*.id]
}

output "sites" {
  value = { for name, site in data.template_file.site : name => [site.id, terraform_data.site[name].output] }
}

output "nodes" {
  value = [length(data.template_file.node), module.reader.text]
}

resource "terraform_data" "db" { input = var.size }
variable "size" { default = "small" }
locals {
  boot = templatefile("${path.module}/boot.tpl", { db = terraform_data.db.id })

  nodes = { web = { key_file = "${path.module}/boot.tpl", user_data = local.boot } }
}
data "local_file" "key" {
  for_each = local.nodes
  filename = each.value.key_file
}
resource "null_resource" "user" {
  for_each = toset(split("\n", trimspace(data.local_file.key["web"].content)))
}
output "o" { value = keys(null_resource.user) }

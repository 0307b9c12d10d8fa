variable "nodes" {
  default = 1030
}

data "template_file" "name" {
  count    = var.nodes
  template = "node-$${number}"
  vars     = { number = count.index }
}

output "names" {
  value = sha256(join(",", data.template_file.name[*].rendered))
}

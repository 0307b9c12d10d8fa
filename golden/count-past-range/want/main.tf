variable "nodes" {
  default = 1030
}

locals {
  name = [
    for i in flatten([for low in range(0, var.nodes, 1024) : range(low, min(low + 1024, var.nodes))]) :
    "node-${i}"
  ]
}

output "names" {
  value = sha256(join(",", local.name))
}

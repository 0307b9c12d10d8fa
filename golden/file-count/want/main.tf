variable "nodes" {
  type = number
}

locals {
  node = [for n in range(var.nodes) : {
    rendered = templatefile("${path.module}/node.tpl", {
      name  = "node-${n + 1}"
      peers = join(",", [for i in range(var.nodes) : "n${i}" if i != n])
      slots = join(",", [for index, idx in ["a", "b"] : "${index}${idx}${n}"])
    })
  }]

  single = templatefile("${path.module}/node.tpl", { name = "solo", peers = "", slots = "" })
}

resource "null_resource" "node" {
  count = var.nodes
  triggers = {
    a = local.node[count.index].rendered
    b = element(local.node.*.rendered, count.index)
    c = local.node.*.rendered[count.index]
  }
}

output "all" {
  value = [
    local.node[*].rendered,
    local.node.0.rendered,
    length(local.node),
    [for n in local.node : upper(n.rendered)],
    [local.single],
  ]
}

locals {
  cluster = templatefile("${path.module}/cluster.tpl", { zones = ["z1", "z2"] })
}

output "cluster" {
  value = local.cluster
}

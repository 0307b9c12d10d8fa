locals {
  peer = [for i in range(3) : "etcd${i}=https://${cidrhost("10.0.0.0/24", i + 10)}:2380"]
}

output "cluster" {
  value = join(",", local.peer)
}

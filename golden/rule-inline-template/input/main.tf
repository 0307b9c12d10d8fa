data "template_file" "peer" {
  count    = 3
  template = "etcd$${index}=https://$${address}:2380"

  vars = {
    index   = count.index
    address = cidrhost("10.0.0.0/24", count.index + 10)
  }
}

output "cluster" {
  value = join(",", data.template_file.peer[*].rendered)
}

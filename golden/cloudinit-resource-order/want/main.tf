resource "terraform_data" "db" {
  count = 2
  input = "db-${count.index}"
}

resource "terraform_data" "network" {}

data "cloudinit_config" "boot" {
  count         = length(local.db_resource)
  gzip          = false
  base64_encode = false

  part {
    content = "db=${local.db_resource[count.index].output}"
  }
}

locals {
  # A data source that names a resource itself is deferred by every change to it.
  db_resource = terraform_data.db
}

resource "terraform_data" "server" {
  input = data.cloudinit_config.boot[0].rendered

  depends_on = [terraform_data.network]
}

output "boot" {
  value = terraform_data.server.output
}

resource "terraform_data" "db" {
  count = 2
  input = "db-${count.index}"
}

resource "terraform_data" "network" {}

resource "template_cloudinit_config" "boot" {
  count         = length(terraform_data.db)
  gzip          = false
  base64_encode = false

  part {
    content = "db=${terraform_data.db[count.index].output}"
  }

  depends_on = [terraform_data.network]
}

resource "terraform_data" "server" {
  input = template_cloudinit_config.boot[0].rendered
}

output "boot" {
  value = terraform_data.server.output
}

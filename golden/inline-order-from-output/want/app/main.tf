variable "text" {}

resource "terraform_data" "network" {}

resource "terraform_data" "server" {
  input = var.text
}

output "network" {
  value = terraform_data.network.id
}

output "text" {
  value = terraform_data.server.output
}

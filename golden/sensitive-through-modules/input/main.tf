variable "token" {
  default   = "hunter2"
  sensitive = true
}

resource "random_password" "db" {
  length = 12
}

locals {
  settings = { token = var.token }
}

module "given" {
  source = "./config"
  secret = local.settings.token
}

module "generated" {
  source = "./config"
  secret = random_password.db.result
}

output "given" {
  value = module.given.text
}

output "generated" {
  value = module.generated.text
}

output "plain" {
  value = module.given.name
}

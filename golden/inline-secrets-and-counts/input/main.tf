variable "token" {
  default   = "t0ken"
  sensitive = true
}

resource "template_dir" "auth" {
  count           = var.token != "" ? 1 : 0
  source_dir      = "${path.module}/auth"
  destination_dir = "${path.root}/out"

  vars = {
    token = var.token
  }
}

data "template_file" "banner" {
  count    = var.token != "" ? 1 : 0
  template = "login required"
}

resource "terraform_data" "banner" {
  for_each = toset(data.template_file.banner[*].rendered)
}

output "banners" {
  value = length(data.template_file.banner)
}

resource "tls_private_key" "node" {
  algorithm = "ED25519"
}

resource "tls_cert_request" "node" {
  count           = 1
  private_key_pem = tls_private_key.node.private_key_pem
}

resource "random_password" "user" {
  for_each = toset(["admin"])
  length   = 8
}

locals {
  users = { for name, password in random_password.user : name => { password = password.result } }
}

data "template_file" "looped" {
  template = "keys: $${keys}"
  vars     = { keys = join("", [for request in tls_cert_request.node : request.private_key_pem]) }
}

data "template_file" "picked" {
  template = "key: $${key}"
  vars     = { key = one(tls_cert_request.node).private_key_pem }
}

data "template_file" "nested" {
  count    = length(random_password.user)
  template = "admin: $${admin}"
  vars     = { admin = jsonencode(local.users.admin) }
}

output "looped" {
  value = data.template_file.looped.rendered
}

output "picked" {
  value = data.template_file.picked.rendered
}

output "nested" {
  value = data.template_file.nested[0].rendered
}

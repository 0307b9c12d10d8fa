terraform {
  required_version = ">= 1.7"
}

variable "token" {
  default   = "t0ken"
  sensitive = true
}

resource "local_file" "auth" {
  for_each = nonsensitive(var.token != "") ? fileset("${path.module}/auth", "**") : toset([])

  filename = "${path.root}/out/${each.value}"
  content = templatefile("${path.module}/auth/${each.value}", {
    token = var.token
  })
  file_permission = "0644"
}

removed {
  from = template_dir.auth

  lifecycle {
    destroy = false
  }
}

locals {
  banner = [for _ in range(nonsensitive(sensitive(var.token != "" ? 1 : 0))) : "login required"]
}

resource "terraform_data" "banner" {
  for_each = toset(local.banner)
}

output "banners" {
  value = length(local.banner)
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

  looped = "keys: ${join("", [for request in tls_cert_request.node : request.private_key_pem])}"

  picked = "key: ${one(tls_cert_request.node).private_key_pem}"

  nested = [for _ in range(length(random_password.user)) : "admin: ${jsonencode(local.users.admin)}"]
}

output "looped" {
  value     = local.looped
  sensitive = true
}

output "picked" {
  value     = local.picked
  sensitive = true
}

output "nested" {
  value     = local.nested[0]
  sensitive = true
}

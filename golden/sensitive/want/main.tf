variable "token" {
  default   = "s3"
  sensitive = true
}

resource "random_password" "db" {
  length = 8
}

module "app" {
  source = "./app"
  secret = var.token
}

locals {
  key = templatefile("${path.module}/app/t.tpl", { secret = random_password.db.result })

  each = { for key, _ in toset(["a", "b"]) : key => {
    rendered = templatefile("${path.module}/app/t.tpl", { secret = var.token })
  } }
}

resource "null_resource" "each" {
  for_each = local.each
  triggers = { text = each.value.rendered }
}

output "key" {
  value     = local.key
  sensitive = true
}

output "app" {
  value     = module.app.text
  sensitive = true
}

variable "users" {
  type = list(string)
}

locals {
  home = [for user in var.users : templatefile("${path.module}/home.tpl", { user = user })]
}

output "homes" {
  value = local.home
}

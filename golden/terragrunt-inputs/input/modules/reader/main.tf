variable "boot" {
  type = string
}

resource "terraform_data" "server" {
  triggers_replace = var.boot
}

output "boot" {
  value = var.boot
}

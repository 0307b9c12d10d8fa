locals {
  motd = "hello"
}

output "motd" {
  value = local.motd
}

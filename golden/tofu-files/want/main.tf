output "motd" {
  value = local.motd
}

variable "debug" {
  type    = bool
  default = true
}

output "boot" {
  value = local.boot_rendered
}

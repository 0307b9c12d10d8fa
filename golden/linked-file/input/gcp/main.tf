variable "debug" {
  type    = bool
  default = true
}

output "boot" {
  value = data.template_file.boot.rendered
}

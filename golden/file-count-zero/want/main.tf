variable "settings" {
  type    = object({ file = string, name = string })
  default = null
}

locals {
  extra = [
    for _ in range(var.settings == null ? 0 : 1) :
    tostring(templatefile("${path.module}/${var.settings.file}", {
      name = var.settings.name
    }))
  ]
}

output "joined" {
  value = join("", local.extra)
}

output "first" {
  value = try(local.extra[0], "off")
}

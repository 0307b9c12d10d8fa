variable "name" {
  type    = string
  default = "web"
}

locals {
  bucket = "${var.name}-assets"
}

output "bucket" {
  value = local.bucket
}

locals {
  chosen = var.small ? local.small_template : local.large_template
}

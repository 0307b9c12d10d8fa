locals {
  boot = "a name that only this unit has"
}

output "hash" {
  value = "${local.boot}: ${sha1(data.template_file.boot.rendered)}"
}

terraform {
  required_version = ">= 1.7"

  backend "local" {}
}

module "app" {
  source = "./modules/app"
}

resource "local_file" "root" {
  for_each = fileset("${path.module}/files", "**")

  filename        = "${path.root}/generated/root/${each.value}"
  content         = templatefile("${path.module}/files/${each.value}", {})
  file_permission = "0644"
}

removed {
  from = template_dir.root

  lifecycle {
    destroy = false
  }
}

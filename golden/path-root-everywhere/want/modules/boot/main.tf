terraform {
  required_version = ">= 1.7"
}

resource "local_file" "manifests" {
  for_each = fileset("${path.root}/modules/boot/resources/manifests", "**")

  filename        = "./generated/manifests/${each.value}"
  content         = templatefile("${path.root}/modules/boot/resources/manifests/${each.value}", { image = "app:1" })
  file_permission = "0644"
}

removed {
  from = template_dir.manifests

  lifecycle {
    destroy = false
  }
}

locals {
  kubeconfig = templatefile("${path.root}/modules/boot/resources/kubeconfig", { server = "api" })
}

output "kubeconfig" {
  value = local.kubeconfig
}

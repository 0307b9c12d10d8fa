terraform {
  required_version = ">= 1.7"

  required_providers {
    local = {
      source  = "hashicorp/local"
      version = ">= 1.4"
    }
  }
}

variable "asset_dir" {
  default = "assets"
}

# keep: about the manifests
resource "local_file" "manifests_files" {
  for_each = fileset("${path.module}/resources/manifests", "**")

  filename = "${var.asset_dir}/manifests/${each.value}"
  content = templatefile("${path.module}/resources/manifests/${each.value}", {
    replicas = 2 # keep: at least two
    secure   = "true"
  })
  file_permission = each.value == "bin/start" ? "0755" : "0644"
}

removed {
  from = template_dir.manifests

  lifecycle {
    destroy = false
  }
}

resource "local_file" "manifests" {
  filename = "${var.asset_dir}/index"
  content  = "same name, another resource"
}

terraform {
  required_version = ">= 1.7"
}

resource "local_file" "app" {
  for_each = fileset("${path.module}/files", "**")

  filename        = "${path.root}/generated/app/${each.value}"
  content         = templatefile("${path.module}/files/${each.value}", {})
  file_permission = "0644"
}

removed {
  from = template_dir.app

  lifecycle {
    destroy = false
  }
}

terraform {
  required_version = ">= 1.7"
}

resource "local_file" "conf_files" {
  for_each = fileset("${path.module}/conf", "**")

  filename        = dirname("${path.module}/build/../out/${each.value}/.")
  content         = templatefile("${path.module}/conf/${each.value}", {})
  file_permission = "0644"
}

removed {
  from = template_dir.conf

  lifecycle {
    destroy = false
  }
}

removed {
  from = local_file.conf

  lifecycle {
    destroy = false
  }
}

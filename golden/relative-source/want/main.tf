terraform {
  required_version = ">= 1.7"
}

resource "local_file" "conf" {
  for_each = fileset("${path.module}/conf", "**")

  filename        = "out/${each.value}"
  content         = templatefile("${path.module}/conf/${each.value}", { port = 80 })
  file_permission = "0644"
}

removed {
  from = template_dir.conf

  lifecycle {
    destroy = false
  }
}

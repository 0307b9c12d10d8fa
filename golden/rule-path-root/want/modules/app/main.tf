resource "local_file" "conf" {
  for_each = fileset("${path.module}/conf", "**")

  filename        = "${path.root}/generated/${each.value}"
  content         = templatefile("${path.module}/conf/${each.value}", {})
  file_permission = "0644"
}

removed {
  from = template_dir.conf

  lifecycle {
    destroy = false
  }
}

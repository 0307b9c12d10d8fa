resource "local_file" "conf" {
  for_each = fileset("${path.module}/conf", "**")

  filename        = "${path.module}/out/${each.value}"
  content         = templatefile("${path.module}/conf/${each.value}", {})
  file_permission = each.value == "start.sh" ? "0755" : "0644"
}

removed {
  from = template_dir.conf

  lifecycle {
    destroy = false
  }
}

resource "template_dir" "conf" {
  source_dir      = "${path.module}/conf"
  destination_dir = "${path.module}/build/../out"
}

removed {
  from = local_file.conf

  lifecycle {
    destroy = false
  }
}

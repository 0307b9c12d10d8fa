terraform {
  required_version = ">= 1.7"
}

locals {
  host = "staging"

  port = "8080"
}

resource "local_file" "conf" {
  for_each = fileset("${path.module}/conf", "**")

  filename        = "${path.root}/out/${each.value}"
  content         = templatefile("${path.module}/conf/${each.value}", {})
  file_permission = "0644"
}

removed {
  from = template_dir.conf

  lifecycle {
    destroy = false
  }
}

output "address" {
  value = "${local.host}:${local.port}"
}

moved {
  from = template_dir.old
  to   = template_dir.conf
}

moved {
  from = template_file.old_host
  to   = template_file.host
}

moved {
  from = template_file.old_port
  to   = template_file.port
}

resource "local_file" "conf" {
  for_each = fileset("${path.module}/conf", "**")

  filename = "${path.root}/out/${each.value}"
  content = templatefile("${path.module}/conf/${each.value}", {
    port = 8080
  })
  file_permission = each.value == "start.sh" ? "0755" : "0644"
}

locals {
  conf_dir = "${path.root}/out"
}

removed {
  from = template_dir.conf

  lifecycle {
    destroy = false
  }
}

resource "terraform_data" "upload" {
  input = local.conf_dir

  depends_on = [local_file.conf]
}

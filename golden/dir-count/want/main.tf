terraform {
  required_version = ">= 1.7"
}

variable "network" {}

resource "local_file" "calico" {
  for_each = var.network == "calico" ? fileset("${path.module}/calico", "**") : toset([])

  filename        = "out/network/${each.value}"
  content         = templatefile("${path.module}/calico/${each.value}", { mtu = 1440 })
  file_permission = "0644"
}

removed {
  from = template_dir.calico

  lifecycle {
    destroy = false
  }
}

resource "local_file" "flannel" {
  for_each = var.network == "flannel" ? fileset("${path.module}/flannel/", "**") : toset([])

  filename        = "out/network/${each.value}"
  content         = templatefile("${path.module}/flannel/${each.value}", {})
  file_permission = "0644"
}

removed {
  from = template_dir.flannel

  lifecycle {
    destroy = false
  }
}

resource "local_file" "zone" {
  for_each = merge([
    for i in range(2) : {
      for file in fileset("${path.module}/calico", "**") :
      "${i}/${file}" => { index = i, file = file }
    }
  ]...)

  filename        = "out/zone-${each.value.index}/${each.value.file}"
  content         = templatefile("${path.module}/calico/${each.value.file}", { mtu = 1400 + each.value.index })
  file_permission = "0644"
}

removed {
  from = template_dir.zone

  lifecycle {
    destroy = false
  }
}

terraform {
  required_version = ">= 1.7"
}

resource "local_file" "site" {
  for_each = merge([
    for key, value in { "eu" = "main", "eu/west" = "branch" } : {
      for file in fileset("${path.module}/site", "**") :
      "${key}//${file}" => { key = key, value = value, file = file }
    }
  ]...)

  filename        = "${path.root}/out/${each.value.value}/${each.value.file}"
  content         = templatefile("${path.module}/site/${each.value.file}", {})
  file_permission = "0644"
}

removed {
  from = template_dir.site

  lifecycle {
    destroy = false
  }
}

terraform {
  required_version = ">= 1.7"
}

resource "terraform_data" "late" {
  input = "late"
}

resource "local_file" "env" {
  for_each = merge([
    for key, value in { dev = "small", prod = "large" } : {
      for file in fileset("${path.module}/${value}", "**") :
      "${key}/${file}" => { key = key, value = value, file = file }
    }
  ]...)

  filename = "out/${each.value.key}/${each.value.file}"
  content = templatefile("${path.module}/${each.value.value}/${each.value.file}", {
    env  = each.value.key
    late = terraform_data.late.output
  })
  file_permission = "0644"
}

locals {
  env_dirs = { for key, _ in { dev = "small", prod = "large" } : key => {
    destination_dir = "out/${key}"
  } }
}

removed {
  from = template_dir.env

  lifecycle {
    destroy = false
  }
}

output "dirs" {
  value = { for k, d in local.env_dirs : k => d.destination_dir }

  depends_on = [local_file.env]
}

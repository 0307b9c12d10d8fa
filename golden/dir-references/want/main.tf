terraform {
  required_version = ">= 1.7"
}

resource "null_resource" "slow" {
  provisioner "local-exec" {
    command = "sleep 0.3"
  }
}

resource "local_file" "site" {
  for_each = fileset("${path.module}/site", "**")

  filename        = "out/site/${each.value}"
  content         = templatefile("${path.module}/site/${each.value}", { title = "Home" })
  file_permission = "0644"

  depends_on = [null_resource.slow]
}

locals {
  site_dir_2 = "out/site"
  site_id    = sha1(jsonencode({ for file in local_file.site : file.filename => file.id }))
}

removed {
  from = template_dir.site

  lifecycle {
    destroy = false
  }
}

resource "local_file" "optional" {
  for_each = merge([
    for i in range(0) : {
      for file in fileset("${path.module}/site", "**") :
      "${i}/${file}" => { index = i, file = file }
    }
  ]...)

  filename        = "out/optional/${each.value.file}"
  content         = templatefile("${path.module}/site/${each.value.file}", { title = "Off" })
  file_permission = "0644"
}

locals {
  optional_id = [for i in range(0) : sha1(jsonencode({
    for file in fileset("${path.module}/site", "**") :
    local_file.optional["${i}/${file}"].filename => local_file.optional["${i}/${file}"].id
  }))]
}

removed {
  from = template_dir.optional

  lifecycle {
    destroy = false
  }
}

locals {
  site_dir = local.site_dir_2
}

data "archive_file" "site" {
  type        = "zip"
  source_dir  = local.site_dir_2
  output_path = "out/site.zip"

  depends_on = [local_file.site]
}

resource "null_resource" "publish" {
  triggers = { from = local.site_dir }
  provisioner "local-exec" {
    command = "cp ${self.triggers.from}/index.html out/published.html"
  }

  depends_on = [local_file.site]
}

resource "null_resource" "after" {
  depends_on = [local_file.site]
  provisioner "local-exec" {
    command = "cp out/site/index.html out/after.html"
  }
}

output "id" {
  value = sha1(local.site_id)
}

output "optional_ids" {
  value = join(" ", local.optional_id)
}

output "zip" {
  value = data.archive_file.site.output_md5
}

terraform {
  required_version = ">= 1.9"
}

variable "script" {
  type = string
}

locals {
  boot_source = <<EOT
#!/bin/sh
su $${user}
${var.script}
EOT

  boot = templatestring(local.boot_source, { user = "app" })

  double_source = templatefile("${path.module}/first.tpl", { q = "Q" })
  double        = tostring(templatestring(local.double_source, { a = "A" }))
}

output "all" {
  value = [local.boot, local.double]
}

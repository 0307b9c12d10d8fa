terraform {
  required_version = ">= 1.9"
}

data "cloudinit_config" "parts" {
  gzip          = false
  base64_encode = false

  part {
    content_type = "text/x-shellscript"
    content      = "join --port $${port} --tls $${tls == \"true\"}"
  }
}

locals {
  boot = tostring(templatestring(data.cloudinit_config.parts.rendered, {
    port = "8443"
    tls  = "true"
  }))
}

output "boot" {
  value = local.boot
}

data "template_cloudinit_config" "parts" {
  gzip          = false
  base64_encode = false

  part {
    content_type = "text/x-shellscript"
    content      = "join --port $${port} --tls $${tls == \"true\"}"
  }
}

data "template_file" "boot" {
  template = data.template_cloudinit_config.parts.rendered

  vars = {
    port = 8443
    tls  = true
  }
}

output "boot" {
  value = data.template_file.boot.rendered
}

data "template_cloudinit_config" "node" {
  part {
    content_type = "text/x-shellscript"
    content      = "systemctl start app"
  }
}

output "user_data" {
  value = data.template_cloudinit_config.node.rendered
}

terraform {
  required_providers {
    cloudinit = {
      source  = "hashicorp/cloudinit"
      version = ">= 2.3.2, <= 2.4.0"
    }
  }
}

data "cloudinit_config" "node" {
  part {
    content_type = "text/x-shellscript"
    content      = "systemctl start app"
  }
}

output "user_data" {
  value = data.cloudinit_config.node.rendered
}

variable "flavour" {
  default = "small"
}

locals {
  source = "${path.module}/flavours/${var.flavour}"
}

resource "template_dir" "conf" {
  source_dir      = local.source
  destination_dir = "${path.root}/out"
  vars = {
    workers = 4
  }
}

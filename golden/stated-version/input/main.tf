terraform {
  required_version = ">= 0.13, < 2.0"
}

resource "template_dir" "conf" {
  source_dir      = "${path.module}/conf"
  destination_dir = "${path.module}/out"
}

terraform {
  backend "local" {}
}

module "child" {
  source = "./child"
}

resource "terraform_data" "first" {}

data "template_file" "greeting" {
  template   = "hello"
  depends_on = [terraform_data.first]
}

locals {
  text = data.template_file.greeting.rendered
}

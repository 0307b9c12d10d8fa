terraform {
  required_version = ">= 1.7"

  backend "local" {}
}

module "child" {
  source = "./child"
}

resource "terraform_data" "first" {}

locals {
  # Only the first element is used: the rest must be there before it.
  greeting = ["hello", terraform_data.first][0]

  text = local.greeting
}

terraform {
  required_providers {
    null     = ">= 3.0"
    template = "~> 2.2"
  }
}

provider "template" {}

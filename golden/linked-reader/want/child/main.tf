terraform {
  required_version = ">= 1.7"
}

locals {
  text = "child"
}

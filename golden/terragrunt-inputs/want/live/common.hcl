locals {
  boot = file("boot.tpl")
}

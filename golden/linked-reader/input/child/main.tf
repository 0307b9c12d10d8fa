locals {
  text = "child"
}

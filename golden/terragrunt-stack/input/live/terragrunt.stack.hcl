unit "web" {
  source = "../catalog/web"
  path   = "web"
  values = {
    text = "on: $${tls == \"true\"}"
  }
}

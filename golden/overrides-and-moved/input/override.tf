resource "template_file" "host" {
  template = "staging"
}

resource "template_file" "port" {
  template = "8080"
}

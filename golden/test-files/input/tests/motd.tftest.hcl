run "names_the_host" {
  assert {
    condition     = strcontains(data.template_file.motd.rendered, "web")
    error_message = "Got ${data.template_file.motd.rendered}"
  }
}

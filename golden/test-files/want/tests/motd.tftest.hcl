run "names_the_host" {
  assert {
    condition     = strcontains(local.motd, "web")
    error_message = "Got ${local.motd}"
  }
}

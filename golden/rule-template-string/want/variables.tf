variable "motd_template" {
  type    = string
  default = "Welcome to $${host}."
}

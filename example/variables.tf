variable "port" {
  type    = number
  default = 8080
}

variable "debug" {
  type    = bool
  default = true
}

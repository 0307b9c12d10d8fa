variable "nodes" {
  default = 2
}

variable "port" {
  default = 8080
}

variable "debug" {
  default = true
}

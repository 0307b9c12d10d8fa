terraform {
  required_version = ">= 1.9"
}

variable "on" {
  type = bool
}

variable "users" {
  type    = list(object({ name = string, motd = string }))
  default = [{ name = "ada", motd = "hi $${name}" }, { name = "bo", motd = "" }]
}

variable "motds" {
  type    = list(string)
  default = ["$${name}!"]
}

variable "by_number" {
  type    = map(string)
  default = { 0 = "a", 1 = "b", 2 = "c", 3 = "d", 4 = "e", 5 = "f", 6 = "g", 7 = "h", 8 = "i", 9 = "j", 10 = "k" }
}

resource "terraform_data" "host" {
  count = var.on ? 1 : 0
  input = "web"
}

# keep: its var fails while it is off
locals {
  boot = var.on ? templatefile("${path.module}/t.tpl", { name = terraform_data.host[0].output }) : ""

  # keep: the other way round
  banner = var.on ? "" : (
    <<-EOT
    closed for repairs
  EOT
  )

  number = var.on ? templatefile("${path.module}/sole.tpl", { n = tostring(1 + 2) }) : ""

  beside_a_number = [for _ in range(var.on ? 1 : 0) : "7"]

  with_a_default = [for _ in range(var.on ? 1 : 0) : "given"]

  user = [
    for i, user in var.users :
    templatefile("${path.module}/t.tpl", { name = "${i} ${user.name} ${user.name}" })
  ]

  motd = [for motd in var.motds : tostring(templatestring(motd, { name = "x" }))]

  from_a_map = [for i in range(length(var.by_number)) : "${var.by_number[i]}."]

  greeting = [for i, user in var.users : "${local.user[i]} for ${user.name}"]

  tall = "ports ${join(",", [
    80,
    443,
  ])}"
}

resource "terraform_data" "server" {
  count            = var.on ? 1 : 0
  triggers_replace = local.boot
}

resource "terraform_data" "account" {
  count            = length(var.users)
  triggers_replace = local.user[count.index]
}

resource "terraform_data" "wraps" {
  count            = 3
  triggers_replace = element(local.motd, count.index)
}

output "texts" {
  value = {
    boot            = local.boot
    either          = var.on ? local.boot : local.banner
    banner          = local.banner
    number          = local.number
    beside_a_number = var.on ? local.beside_a_number[0] : 5
    with_a_default  = try(local.with_a_default[0], "none")
    from_a_map      = join("", local.from_a_map)
    greeting        = local.greeting
    tall            = local.tall
  }
}

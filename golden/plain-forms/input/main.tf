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
data "template_file" "boot" {
  count    = var.on ? 1 : 0
  template = file("${path.module}/t.tpl")
  vars     = { name = terraform_data.host[count.index].output }
}

# keep: the other way round
data "template_file" "banner" {
  count    = var.on ? 0 : 1
  template = <<-EOT
    closed for $${name}
  EOT
  vars     = { name = "repairs" }
}

data "template_file" "number" {
  count    = var.on ? 1 : 0
  template = file("${path.module}/sole.tpl")
  vars     = { n = 1 + 2 }
}

data "template_file" "beside_a_number" {
  count    = var.on ? 1 : 0
  template = "7"
}

data "template_file" "with_a_default" {
  count    = var.on ? 1 : 0
  template = "given"
}

data "template_file" "user" {
  count    = length(var.users)
  template = file("${path.module}/t.tpl")
  vars     = { name = "${count.index} ${var.users.*.name[count.index]} ${element(var.users, count.index).name}" }
}

data "template_file" "motd" {
  count    = length(var.motds)
  template = var.motds[count.index]
  vars     = { name = "x" }
}

data "template_file" "from_a_map" {
  count    = length(var.by_number)
  template = "$${letter}."
  vars     = { letter = var.by_number[count.index] }
}

data "template_file" "greeting" {
  count    = length(var.users)
  template = "%%{if loud~} $${text} %%{else}quiet%%{endif}for $${name}"
  vars = {
    loud = true
    text = element(data.template_file.user.*.rendered, count.index)
    name = var.users[count.index].name
  }
}

data "template_file" "tall" {
  template = "ports $${ports}"
  vars = {
    ports = join(",", [
      80,
      443,
    ])
  }
}

resource "terraform_data" "server" {
  count            = var.on ? 1 : 0
  triggers_replace = "${data.template_file.boot[count.index].rendered}"
}

resource "terraform_data" "account" {
  count            = length(var.users)
  triggers_replace = element(data.template_file.user.*.rendered, count.index)
}

resource "terraform_data" "wraps" {
  count            = 3
  triggers_replace = element(data.template_file.motd.*.rendered, count.index)
}

output "texts" {
  value = {
    boot            = try(data.template_file.boot[0].rendered, "")
    either          = var.on ? data.template_file.boot[0].rendered : data.template_file.banner[0].rendered
    banner          = element(concat(data.template_file.banner.*.rendered, [""]), 0)
    number          = join("", data.template_file.number.*.rendered)
    beside_a_number = var.on ? data.template_file.beside_a_number[0].rendered : 5
    with_a_default  = try(data.template_file.with_a_default[0].rendered, "none")
    from_a_map      = join("", data.template_file.from_a_map.*.rendered)
    greeting        = data.template_file.greeting[*].rendered
    tall            = join("", data.template_file.tall.*.rendered)
  }
}

variable "big" {
  type    = bool
  default = true
}

locals {
  quoted = "${upper("db")}:${(1 + 2) * 2}\t\"q\" $${host} ${"$$"}${upper("db")} %{if var.big}on%{endif}"

  heredoc = [
    for i in range(2) :
    <<EOT
name: ${var.big ? "large" : "small"}
  slot: ${i}
%{for name in split(",", "a,b")~}
- ${name}
%{endfor~}
EOT
  ]

  number = tostring(1 + 1)

  empty = ""
}

resource "null_resource" "n" {
  count = local.number
}

output "all" {
  value = [local.quoted, local.heredoc, local.number, local.empty]
}

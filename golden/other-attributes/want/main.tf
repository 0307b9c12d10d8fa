locals {
  a_template = file("${path.module}/t.tpl")
  a_vars     = tomap({ n = "1" })
  a          = templatefile("${path.module}/t.tpl", { n = 1 })

  many = [for i in range(2) : templatefile("${path.module}/t.tpl", { n = i })]

  once_vars = { u = uuid() }
  once      = "${local.once_vars.u}=${local.once_vars.u}"
}

resource "null_resource" "n" {
  triggers = { id = sha256(local.a) }
}

output "all" {
  value = [
    local.a_vars.n,
    local.a_vars,
    local.a_template,
    [for text in local.many : sha256(text)],
    length(distinct(split("=", local.once))),
  ]
}

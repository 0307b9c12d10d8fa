locals {
  teams = { red = { size = 1, tags = { a = "x" } }, blue = { size = 2, tags = {} } }

  team = { for k, v in local.teams : k => {
    rendered = templatefile("${path.module}/team.tpl", {
      name = k
      size = v.size
      tags = join(",", [for key, value in v.tags : "${k}:${key}=${value}"])
    })
  } }

  zone = { for key, value in toset(["b", "a"]) : key => {
    rendered = templatefile("${path.module}/team.tpl", { name = value, size = 0, tags = key })
  } }
}

resource "null_resource" "team" {
  for_each = local.team
  triggers = { text = each.value.rendered }
}

output "all" {
  value = [
    local.team["red"].rendered,
    values(local.zone)[*].rendered,
    keys(local.zone),
    { for k, t in local.team : k => t.rendered },
  ]
}

resource "null_resource" "first" {
  provisioner "local-exec" {
    command = "sleep 0.5 && echo ready > first.txt"
  }
}

locals {
  command_rendered = templatefile("${path.module}/copy.tpl", { to = "second.txt" })

  command = trimspace(local.command_rendered)
}

resource "null_resource" "second" {
  provisioner "local-exec" {
    command = local.command
  }

  depends_on = [null_resource.first]
}

resource "null_resource" "third" {
  depends_on = [local.command_rendered, null_resource.first]
  provisioner "local-exec" {
    command = "cp first.txt third.txt"
  }
}

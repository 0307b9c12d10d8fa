variable "port" {
  type    = number
  default = 8080
}

# keep: above the block
locals { # keep: after the brace
  # keep: above template
  # keep: after template
  # keep: above vars
  boot = templatefile("${path.module}/boot.sh.tpl", {
    # keep: inside vars
    name = "web" # keep: after a var
    port = var.port
    motd = <<-EOT
    two
      lines
    EOT
  })
  # keep: last in the block
}

resource "null_resource" "server" {
  triggers = {
    user_data = base64encode(local.boot)
  }
}

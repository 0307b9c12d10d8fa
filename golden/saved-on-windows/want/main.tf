# keep: Größe 日本語
locals {
  a = templatefile("${path.module}/größe.tpl", {
    name = "é"
    text = <<EOT
line
EOT
  })
}

output   "a"   { value = local.a }
variable "command" {}

resource "terraform_data" "run" {
  triggers_replace = var.command

  provisioner "local-exec" {
    command = var.command
  }
}

variable "file" {}

resource "terraform_data" "copy" {
  provisioner "local-exec" {
    command = "cp ${var.file} out/copy"
  }
}

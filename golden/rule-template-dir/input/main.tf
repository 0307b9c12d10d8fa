resource "template_dir" "conf" {
  source_dir      = "${path.module}/conf"
  destination_dir = "${path.root}/out"

  vars = {
    port = 8080
  }
}

resource "terraform_data" "upload" {
  input = template_dir.conf.destination_dir
}

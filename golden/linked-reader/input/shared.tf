resource "template_dir" "conf" {
  source_dir      = "${path.module}/conf"
  destination_dir = "${path.module}/out"
}

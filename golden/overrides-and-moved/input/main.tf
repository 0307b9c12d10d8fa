resource "template_file" "host" {
  template = "web"
}

resource "template_file" "port" {
  template = "80"
}

resource "template_dir" "conf" {
  source_dir      = "${path.module}/conf"
  destination_dir = "${path.root}/out"
}

output "address" {
  value = "${template_file.host.rendered}:${template_file.port.rendered}"
}

moved {
  from = template_dir.old
  to   = template_dir.conf
}

moved {
  from = template_file.old_host
  to   = template_file.host
}

moved {
  from = template_file.old_port
  to   = template_file.port
}

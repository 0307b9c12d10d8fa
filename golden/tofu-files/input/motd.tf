data "template_file" "motd" {
  template = file("${path.module}/motd.tpl")
  vars     = { engine = "Terraform" }
}

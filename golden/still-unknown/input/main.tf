resource "local_sensitive_file" "key" {
  filename = "out/key"
  content  = "secret"
}

data "template_file" "path" {
  template = "$${folder}/key"
  vars     = { folder = "out" }

  depends_on = [local_sensitive_file.key]
}

data "template_file" "copy" {
  count    = 2
  template = "$${file}.$${number}"
  vars     = { file = local_sensitive_file.key.filename, number = count.index }
}

output "path" {
  value = data.template_file.path.rendered
}

output "copies" {
  value = data.template_file.copy[*].rendered
}

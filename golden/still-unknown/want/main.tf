resource "local_sensitive_file" "key" {
  filename = "out/key"
  content  = "secret"
}

locals {
  # can() keeps this unknown until its argument is applied, so that readers wait.
  path = can(local_sensitive_file.key) ? (
    "out/key"
  ) : null

  # can() keeps this unknown until its argument is applied, so that readers wait.
  copy = [
    for text in [for i in range(2) : "${local_sensitive_file.key.filename}.${i}"] :
    can(local_sensitive_file.key) ? text : null
  ]
}

output "path" {
  value = local.path
}

output "copies" {
  value = local.copy
}

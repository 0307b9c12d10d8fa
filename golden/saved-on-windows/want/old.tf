# café
output "b" { value = local.a }

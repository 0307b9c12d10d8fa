variable "pages" {}

output "text" {
  value = join("", var.pages[*].rendered)
}

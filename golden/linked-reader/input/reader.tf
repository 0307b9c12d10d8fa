resource "terraform_data" "reader" {
  input = local.text
}

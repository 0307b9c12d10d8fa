terraform {
  source = "../../modules//web"
}

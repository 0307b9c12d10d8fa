terraform {
  source = "../../modules//site"
}

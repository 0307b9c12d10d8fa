module "web" {
  source = "../web"
}

output "name" {
  value     = module.web.settings.name
  sensitive = true
}

terraform {
  required_providers {
    # keep: about null
    null = {
      source = "hashicorp/null"
    }
  }
}

module "app" {
  source = "./modules/app"
  count  = 2
  name   = "app${count.index}"
  providers = {
    null = null
  }
}

module "idle" {
  source = "./modules/idle"
}

output "apps" {
  value = module.app[*].text
}

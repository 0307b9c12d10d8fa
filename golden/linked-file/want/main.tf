module "aws" {
  source = "./aws"
}

module "gcp" {
  source = "./gcp"
}

output "boot" {
  value = [module.aws.boot, module.gcp.boot]
}

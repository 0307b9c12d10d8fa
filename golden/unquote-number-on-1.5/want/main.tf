terraform {
  required_version = ">= 1.0.0"
}

variable "workers" {
  type    = number
  default = 4
}

locals {
  flow_path = "${path.module}/flow.json"
  flow_vars = {
    queue   = "jobs"
    workers = var.workers
  }

  flow = replace(templatefile(local.flow_path, merge(local.flow_vars, { workers = "$${workers}" })), "\"$${workers}\"", local.flow_vars.workers)
}

resource "terraform_data" "machine" {
  triggers_replace = local.flow
}

output "flow" {
  value = local.flow
}

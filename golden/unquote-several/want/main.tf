resource "terraform_data" "queue" {
  input = "jobs"
}

locals {
  task_vars = [for i in range(2) : {
    revision = tostring(i)
    cpu      = i
    ports    = jsonencode([80, 443])
    queue    = terraform_data.queue.output
  }]

  task = [
    for i in range(2) :
    replace(replace(templatefile("${path.module}/task.json", merge(local.task_vars[i], { cpu = "$${cpu}", ports = "$${ports}" })), "\"$${cpu}\"", local.task_vars[i].cpu), "[\"$${ports}\"]", local.task_vars[i].ports)
  ]
}

output "tasks" {
  value = local.task
}

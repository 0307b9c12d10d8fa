resource "terraform_data" "queue" {
  input = "jobs"
}

data "template_file" "task" {
  count    = 2
  template = replace(replace(file("${path.module}/task.json"), "\"$${cpu}\"", "$${cpu}"), "[\"$${ports}\"]", "$${ports}")

  vars = {
    revision = count.index
    cpu      = count.index
    ports    = jsonencode([80, 443])
    queue    = terraform_data.queue.output
  }
}

output "tasks" {
  value = data.template_file.task[*].rendered
}

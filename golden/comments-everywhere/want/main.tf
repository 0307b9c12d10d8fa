terraform {
  required_version = ">= 1.7"
}

# keep: above
locals { # keep: on the brace
  # keep: before count
  // keep: after count
  /* keep: before template */
  # keep: in the call
  # keep: after template
  boot = [for i in range(2) : templatefile("${path.module}/boot.tpl", { # keep: on vars
    # keep: before a var
    name  = "node-${i}" # keep: after a var
    debug = "true" /* keep: after a compared var */
    # keep: last in vars
  })]
  # keep: last in the block
} # keep: after the block

resource "local_file" "conf" {
  # keep: before the source
  # keep: after the source
  # keep: after the destination
  for_each = fileset("${path.module}/conf", "**")

  filename = "${path.module}/out/${each.value}"
  content = templatefile("${path.module}/conf/${each.value}", {
    port = 80 # keep: the port
  })
  file_permission = "0644"
}

removed {
  from = template_dir.conf

  lifecycle {
    destroy = false
  }
}

output "boot" {
  value = [
    local.boot[0], # keep: first
    local.boot[1], # keep: second
  ]
}

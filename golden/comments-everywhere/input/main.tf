# keep: above
data "template_file" "boot" { # keep: on the brace
  # keep: before count
  count = 2 // keep: after count

  /* keep: before template */
  template = file( # keep: in the call
    "${path.module}/boot.tpl"
  ) # keep: after template

  vars = { # keep: on vars
    # keep: before a var
    name  = "node-${count.index}" # keep: after a var
    debug = true /* keep: after a compared var */
    # keep: last in vars
  }
  # keep: last in the block
} # keep: after the block

resource "template_dir" "conf" {
  # keep: before the source
  source_dir      = "${path.module}/conf" # keep: after the source
  destination_dir = "${path.module}/out"  # keep: after the destination
  vars = {
    port = 80 # keep: the port
  }
}

output "boot" {
  value = [
    data.template_file.boot[0].rendered, # keep: first
    data.template_file.boot[1].rendered, # keep: second
  ]
}

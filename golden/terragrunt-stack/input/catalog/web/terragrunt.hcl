terraform {
  source = "${find_in_parent_folders("modules")}//web"
}

inputs = {
  text = values.text
}

include "root" {
  path = find_in_parent_folders("root.hcl")
}

dependency "web" {
  config_path = "../web"
}

inputs = {
  boot = dependency.web.outputs.settings.boot
}

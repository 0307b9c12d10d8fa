# Both run in one process, so that a module is read once however many of its files changed.
- id: codemod-check
  name: no hashicorp/template provider
  description: Fails if a changed Terraform module uses the archived template provider.
  entry: codemod check
  language: python
  files: &terraform '(\.(tf|tofu)(\.json)?|\.(tf|tofu)test\.(hcl|json)|(^|/)\.terraform\.lock\.hcl)$'
  types: []
  types_or: [file, symlink]
  require_serial: true

- id: codemod-apply
  name: migrate off hashicorp/template
  description: Rewrites the template provider's blocks in each changed Terraform module.
  entry: codemod apply
  language: python
  files: *terraform
  types: []
  types_or: [file, symlink]
  require_serial: true

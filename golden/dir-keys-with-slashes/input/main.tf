resource "template_dir" "site" {
  for_each        = { "eu" = "main", "eu/west" = "branch" }
  source_dir      = "${path.module}/site"
  destination_dir = "${path.root}/out/${each.value}"
}

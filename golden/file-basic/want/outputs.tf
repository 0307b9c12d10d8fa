output "boot" {
  description = "This was data.template_file.boot.rendered once"
  value       = <<-EOT
    # ${local.boot}
    end
  EOT
}

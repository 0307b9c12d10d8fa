"""The names of the archived provider and of its block types."""

PROVIDER_NAME = "template"
PROVIDER_SOURCE = "hashicorp/template"

TEMPLATE_FILE = "template_file"
TEMPLATE_DIR = "template_dir"
TEMPLATE_CLOUDINIT = "template_cloudinit_config"
TEMPLATE_TYPES = (TEMPLATE_FILE, TEMPLATE_DIR, TEMPLATE_CLOUDINIT)

%{ if debug == "true" }set -x%{ endif }

%{ if tls == "true" }on%{ else }off%{ endif } costs ${"$$"}${port}

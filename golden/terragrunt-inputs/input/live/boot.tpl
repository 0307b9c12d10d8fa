%{ if tls == "true" }on%{ else }off%{ endif } ${password}

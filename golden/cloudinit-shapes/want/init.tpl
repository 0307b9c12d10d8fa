#cloud-config
hostname: ${name}

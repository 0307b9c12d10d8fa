tls=${tls} port=${port}

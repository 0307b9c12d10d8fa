Built by ${engine}.

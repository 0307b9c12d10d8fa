server ${name}

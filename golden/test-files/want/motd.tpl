Welcome to ${name}.

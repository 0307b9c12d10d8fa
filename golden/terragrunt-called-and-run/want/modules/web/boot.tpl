password=${password}

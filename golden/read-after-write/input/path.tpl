./${file}

cat ${file} > out/copy

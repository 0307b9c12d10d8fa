${name} ${debug == "true" ? "loud" : "quiet"}

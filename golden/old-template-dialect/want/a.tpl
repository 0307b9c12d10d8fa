cost ${"$$"}${price}
echo %$${var}%
even $$$${price}
${join(",", tolist([price, "b"]))} ${jsonencode(tomap({ "k" = var }))}

"""What validation and each plan must still do: order, unknown values and replacements."""

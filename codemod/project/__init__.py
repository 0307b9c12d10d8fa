"""Which files there are, which of them may be written, and the options for them."""

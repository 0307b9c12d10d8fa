"""The calls between the listed repositories, and the merge order that follows from them."""

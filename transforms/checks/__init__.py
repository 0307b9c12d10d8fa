"""Each file holds a reason to leave a block, or to add a note to it. transforms/causes/ has the explanations."""

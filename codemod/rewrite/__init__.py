"""What the transforms build on: the block being rewritten and the draft of its replacement."""

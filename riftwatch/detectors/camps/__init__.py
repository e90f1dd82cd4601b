"""Two camps: the planted partition with the least description length. See docs/camps.md."""

"""Labelled prompts, and fitting the fused matcher's weights on them."""

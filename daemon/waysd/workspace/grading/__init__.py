"""Prompts with what should fire on them, graded for `ways test` and `ways author`."""

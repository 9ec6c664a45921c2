"""Matching the sections of a team's own instruction files, which have no triggers or examples."""

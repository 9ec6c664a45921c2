"""Putting the hooks into Claude Code's settings, and taking them out again."""

"""All that is particular to Claude Code: its hooks, transcripts, settings, plugin and program."""

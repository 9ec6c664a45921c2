"""What Claude Code gives us: hook payloads and transcripts, parsed once at the edge."""

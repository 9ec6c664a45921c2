"""Rules and CLAUDE.md held against past transcripts, with no hook or daemon."""

"""Rules held against past transcripts, with no hook, daemon or model."""

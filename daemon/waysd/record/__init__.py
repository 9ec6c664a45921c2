"""The public event log, the private store, and redaction."""

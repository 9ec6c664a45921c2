"""Offline activation suites: their files, running them, and what is reported."""

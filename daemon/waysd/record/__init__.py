"""The event log, the private store and its labels: written, read and purged here."""

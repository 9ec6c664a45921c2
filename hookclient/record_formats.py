"""What the daemon, which writes the record, and replay, which reads it, must agree on."""

EVENT_VERSION = "1"
STORE_VERSION = 1
MAIN_AGENT = "main"

"""One hook call, from the host's event to its recorded answer."""

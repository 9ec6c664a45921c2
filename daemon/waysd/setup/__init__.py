"""Installing, checking, starting and stopping."""

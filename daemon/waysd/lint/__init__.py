"""What is wrong with way files. An error is what the daemon's own parser will not load."""

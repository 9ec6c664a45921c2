"""Tools for whoever writes a way."""

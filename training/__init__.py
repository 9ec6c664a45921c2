"""Trains what `models/` holds. Nothing here is installed, and only this needs torch."""

"""Deciding a past session again. It changes no state, runs no script and calls no judge."""

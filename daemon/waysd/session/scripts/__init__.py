"""Macros and postchecks: whether they may run, with what, and for how long."""

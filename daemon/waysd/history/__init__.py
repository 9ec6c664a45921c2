"""The record read back: replay, why, what-if and reports."""

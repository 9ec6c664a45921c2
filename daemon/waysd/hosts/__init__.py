"""The coding agents that Ways serves."""

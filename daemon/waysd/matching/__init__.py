"""Text to scores: the matchers, and the regex triggers."""

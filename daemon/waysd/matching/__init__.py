"""Text to scores: the matchers, and the triggers that need no model."""

"""The relevance gate: a language model that may veto a match, and whose verdicts teach."""

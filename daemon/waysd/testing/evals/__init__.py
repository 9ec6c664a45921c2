"""Scenario evals: does the text of a skill or a way change the answer? Formats are waxa's."""

"""The matching rule of agent-ways, kept as the baseline and for those who tuned ways to it."""

"""Rules: ways that hold the agent to what it does, and to what it leaves undone."""

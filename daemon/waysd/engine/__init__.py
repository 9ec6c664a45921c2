"""The rules: (frame, scores, session state) to (decisions, new state), with no I/O and no clock."""

"""The bars of late interaction. Commands show them, and need not load numpy for that."""

SHARE_GATE = 0.15
PEAK_GATE = 0.50
MAX_ADMITTED = 6
CONFIRM_GATE = 0.35

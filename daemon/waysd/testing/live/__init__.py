"""Live routing, paired runs and the pre-merge gate, for skills and for ways."""

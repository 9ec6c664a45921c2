"""The one place that starts `claude`: for routing, paired runs, evals and judges."""

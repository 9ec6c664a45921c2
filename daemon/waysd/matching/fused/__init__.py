"""The default matcher: several signals, weighed by one logistic model that all ways share."""

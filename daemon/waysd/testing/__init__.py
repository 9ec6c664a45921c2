"""The testers: offline suites, live routing and scenario evals, and the runner that they share."""

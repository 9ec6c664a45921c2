"""What `hookclient doctor` checks."""

"""What a Bash call runs and writes, as opposed to what it merely mentions."""

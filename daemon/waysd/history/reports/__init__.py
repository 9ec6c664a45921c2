"""What the record says about ways, across sessions and within one."""

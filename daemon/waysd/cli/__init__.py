"""The `ways` command, also installed as `waysd`."""

"""The command tree, mounted as `ways`, `waysd` and `hookclient`."""

"""What the user can set, and the files that it is read from."""

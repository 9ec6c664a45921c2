"""Taking things out of the record: for `purge`, and for the daemon's retention."""

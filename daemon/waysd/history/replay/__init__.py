"""Reading the record back. It needs no daemon."""

"""Why a way did or did not fire: from the record where it says, else from the files."""

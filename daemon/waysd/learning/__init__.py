"""Labels from the user, the judge and files, and the fits that are made of them."""

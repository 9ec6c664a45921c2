"""How commands ask what would fire: of the warm daemon if there is one, else in this process."""

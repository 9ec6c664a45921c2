"""What every package needs, and no rule of the product: errors, files, text, the terminal."""

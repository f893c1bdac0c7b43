"""Users' files, for both tools: reading them, writing them whole, and saying what is wrong with them."""

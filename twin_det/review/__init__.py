"""Lists of ships that an analyst has checked: read as truth, and learned from."""

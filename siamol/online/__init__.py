"""The classifier that learns while tracking, after ATOM and DROL."""

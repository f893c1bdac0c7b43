"""Many ships with no box given: starting, naming and ending their tracks, and the log of a waterway."""

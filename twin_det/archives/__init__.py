"""Many inputs: finding them, the journal, threads and Ray."""

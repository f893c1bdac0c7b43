"""What explains a detection: AIS, fixed objects and ghosts."""

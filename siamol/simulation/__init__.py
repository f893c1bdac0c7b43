"""Simulated clips of ships that pass each other, for the demo, the tests and the crossings benchmark."""

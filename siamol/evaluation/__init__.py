"""Scoring trackers on labelled sequences."""

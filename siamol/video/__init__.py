"""Frames in; tracks, videos and plots out."""

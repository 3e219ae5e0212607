"""Frames in files: finding and reading them, writing them, and each format."""

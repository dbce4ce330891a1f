"""Builds the pictures of attention over an image or over audio."""

"""Attention over a photo or a sound. views/showing.py chooses among these."""

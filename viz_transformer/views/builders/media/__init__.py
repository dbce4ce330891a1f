"""Attention over a photo or a sound. views/builders/stack_view.py chooses among these."""

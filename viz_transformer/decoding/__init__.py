"""Greedy search, beam search and sampling: from next-token probabilities to a text.

Nothing here knows what kind of model it drives. Start reading at `base.py`.
"""

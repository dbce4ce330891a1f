"""From a model's next-token probabilities to a text: greedy search, beam search and sampling.

Read in this order: search, greedy, beam, sampling, loop. `rules` says which tokens are allowed,
and `result` is what `model.decode` returns. Nothing here knows what kind of model it drives.
"""

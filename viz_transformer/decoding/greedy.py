"""Greedy decoding."""

import torch

from viz_transformer.decoding.step import Stepper


def greedy(stepper: Stepper, end: int, max_new_tokens: int) -> list[list[int]]:
    logits = stepper.start()
    written: list[list[int]] = [[] for _ in logits]
    open_texts = torch.arange(len(logits), device=logits.device)
    for step in range(max_new_tokens):
        tokens = logits.argmax(-1)
        for text, token in zip(open_texts.tolist(), tokens.tolist(), strict=True):
            written[text].append(token)
        parents = (tokens != end).nonzero()[:, 0]
        if not len(parents) or step == max_new_tokens - 1:
            break
        open_texts = open_texts[parents]
        logits = stepper.advance(parents, tokens[parents])
    return written

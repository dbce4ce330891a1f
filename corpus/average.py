"""Averages the weights of a model and of a fine-tuned copy (Wortsman et al., 2022).

python corpus/average.py BEFORE AFTER OUTPUT

The mean keeps most of what the copy learnt, and wins back most of what it forgot.
"""

import argparse
from pathlib import Path

import torch

from viz_transformer.models.native.checkpoint import read_checkpoint


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("before", "after", "output"):
        parser.add_argument(name, type=Path)
    folders = parser.parse_args()
    before, after = read_checkpoint(folders.before), read_checkpoint(folders.after)
    if before.network.config != after.network.config:
        parser.error("the two models differ in their shape or their number of tokens")
    old, new = before.network.state_dict(), after.network.state_dict()
    after.network.load_state_dict({name: (old[name] + new[name]) / 2 for name in new})
    after.save(folders.output, torch.float16)


if __name__ == "__main__":
    main()

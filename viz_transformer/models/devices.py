"""Where a model computes."""

import torch

from viz_transformer.errors import InputError


def pick_device(wanted: str | torch.device = "auto") -> torch.device:
    """ "auto" takes CUDA, else Apple's MPS, else the CPU."""
    name = str(wanted)
    present = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    available = [kind for kind, found in present.items() if found]
    if name == "auto":
        return torch.device(available[0])
    if name.partition(":")[0] not in available:
        raise InputError("errors.no_such_device", device=name, devices=", ".join(available))
    return torch.device(name)

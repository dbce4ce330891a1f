"""TransformerLens's side of patching.py, which starts this in the peer's own environment.

For each line of JSON that it reads, it does that work and writes the seconds and the scores.
"""

import json
import sys
import time
from contextlib import redirect_stdout
from importlib.metadata import version

import torch
from transformer_lens import patching
from transformer_lens.model_bridge import TransformerBridge

SWEEPS = {
    "heads": patching.get_act_patch_attn_head_out_all_pos,
    "residual": patching.get_act_patch_resid_pre,
    "attention": patching.get_act_patch_attn_out,
    "mlp": patching.get_act_patch_mlp_out,
}


def scores(
    model: TransformerBridge, work: str, clean: str, corrupt: str, answer: str, against: str
) -> torch.Tensor:
    clean_ids, corrupt_ids = (model.to_tokens(text, prepend_bos=False) for text in (clean, corrupt))
    first, second = (model.to_single_token(word) for word in (answer, against))

    def difference(logits: torch.Tensor) -> torch.Tensor:
        return logits[0, -1, first] - logits[0, -1, second]

    logits, cache = model.run_with_cache(clean_ids)
    if work == "contributions":
        results = cache.stack_head_results(layer=-1, pos_slice=-1, apply_ln=True)[:, 0]
        direction = model.W_U[:, first] - model.W_U[:, second]
        return (results @ direction).view(model.cfg.n_layers, -1)
    high, low = difference(logits), difference(model(corrupt_ids))
    return SWEEPS[work](model, corrupt_ids, cache, lambda x: (difference(x) - low) / (high - low))


@torch.no_grad()
def main() -> None:
    with redirect_stdout(sys.stderr):
        model = TransformerBridge.boot_transformers(sys.argv[1], device="cpu")
        model.enable_compatibility_mode(disable_warnings=True)  # folds the norms, as is usual
    print(json.dumps(version("transformer-lens")), flush=True)
    for line in sys.stdin:
        began = time.perf_counter()
        with redirect_stdout(sys.stderr):
            found = scores(model, **json.loads(line))
        print(json.dumps([time.perf_counter() - began, found.tolist()]), flush=True)


if __name__ == "__main__":
    main()

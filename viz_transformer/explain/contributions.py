"""Direct logit attribution: the logit difference as a sum of one term for each head and MLP.

Every sublayer adds its output to the residual stream, and the logits are read from that sum. With
each norm's scale held at its value in this run, the reading is linear, so it can be applied to each
term alone (Elhage et al., 2021). What a head does by way of later heads counts as theirs.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from viz_transformer.errors import InputError
from viz_transformer.explain.attribution.gradient_copy import frozen_copy
from viz_transformer.explain.attribution.lrp import relevance_rules
from viz_transformer.explain.contrast import Contrast
from viz_transformer.explain.contrast_texts import Reading
from viz_transformer.explain.result import Result
from viz_transformer.models.base import Model
from viz_transformer.models.text import TextModel, text_model
from viz_transformer.nn import FilteredHook, HookName, using_hooks
from viz_transformer.trace import Floats, Head


@dataclass(frozen=True, eq=False, repr=False)
class Contributions(Result):
    """heads + cross_heads + mlps + embedding + biases = logit_difference"""

    kind = "contributions"
    model: str
    contrast: Contrast
    stack: str  # the one that gives the logits. An encoder before it has no direct path to them
    heads: Floats  # (layer, head)
    cross_heads: Floats  # (layer, head); empty without cross-attention
    mlps: Floats  # (layer,)
    embedding: float  # the stream before layer 0, with the positions
    biases: float  # of the values, W_O, the norms and the output layer
    logit_difference: float
    is_linear: bool  # False if the output layer has an activation, whose gain f(x) / x is held too
    removed: tuple[Head, ...]

    def __repr__(self) -> str:
        difference = f"logit_difference={self.logit_difference:.3g}"
        return f"Contributions({self.model!r}, heads={self.heads.shape}, {difference})"


@torch.inference_mode(False)
def contributions(any_model: Model, contrast: Contrast) -> Contributions:
    model, info = text_model(any_model), any_model.info
    if "feed_forward_output" not in model.intermediates.widths:
        raise InputError("heads.no_sublayers", "over", model=info.name)
    model = model.with_network(frozen_copy(model.network))
    stack = "decoder" if "decoder" in info.stacks else "encoder"
    constants = value_biases(model, contrast.clean)
    difference, terms, gradients = direct_gradients(model, contrast, stack)
    # Each product is (token, d_model), or for heads (head, token, d_head).
    parts = {
        point: ((term - constants.get(point, 0)) * gradient)[0].float().sum((-2, -1)).cpu()
        for (point, term), gradient in zip(terms.items(), gradients, strict=True)
    }

    def by_layer(stack: str, name: str) -> Floats:
        found = [part for at, part in parts.items() if (at.stack, at.name) == (stack, name)]
        return (torch.stack(found) if found else torch.zeros(0, 0)).numpy(force=True)

    has_hidden_layer = info.task in ("classification", "fill_mask") and "encoder" in info.stacks
    return Contributions(
        info.name,
        contrast,
        stack,
        heads=by_layer(stack, "heads"),
        cross_heads=by_layer("cross", "heads"),
        mlps=by_layer(stack, "feed_forward_output"),
        embedding=parts[HookName(stack, None, "input")].item(),
        biases=difference - sum(part.sum().item() for part in parts.values()),
        logit_difference=difference,
        is_linear=not has_hidden_layer,
        removed=info.removed,
    )


@torch.enable_grad()
def direct_gradients(
    model: TextModel, contrast: Contrast, stack: str
) -> tuple[float, dict[HookName, Tensor], tuple[Tensor, ...]]:
    """The logit difference, each term of the stream, and the gradient along its direct path.

    Each term is cut off from all before it, so no gradient passes through a later head or MLP.
    On what is left, LRP's rules do just what is needed: they hold each norm's scale constant.
    """
    terms: dict[HookName, Tensor] = {}

    def cut_off(point: HookName, tensor: Tensor) -> Tensor:
        if point.stack not in (stack, "cross"):
            return tensor
        return terms.setdefault(point, tensor.detach().requires_grad_())

    hook = FilteredHook({"input", "heads", "feed_forward_output"}, cut_off)
    with using_hooks(hook), relevance_rules(model.network):
        logits = model.logits([contrast.clean.tokens], contrast.clean.decoder_tokens)
    difference = contrast.measure(logits)[0]
    return difference.item(), terms, torch.autograd.grad(difference, list(terms.values()))


@torch.no_grad()
def value_biases(model: TextModel, reading: Reading) -> dict[HookName, Tensor]:
    """What each head outputs when the residual stream is zero: its value's bias, and its norm's.

    Attention weights sum to 1, so a head adds this wherever it looks. It counts among the biases,
    as in TransformerLens.
    """
    outputs: dict[HookName, Tensor] = {}

    def zero_stream(point: HookName, tensor: Tensor) -> Tensor:
        if point.name == "heads":
            return outputs.setdefault(point, tensor)
        is_after_final_norm = point.name == "output" and point.layer is None
        return tensor if is_after_final_norm else torch.zeros_like(tensor)

    with using_hooks(FilteredHook({"input", "output", "heads"}, zero_stream)):
        model.logits([reading.tokens], reading.decoder_tokens)
    return outputs

"""Tells weights that are still as transformers initialised them from weights that were trained."""

from collections.abc import Iterable, Sequence

from torch import Tensor, nn
from transformers import PreTrainedModel


def at_their_start(parameters: Iterable[Tensor]) -> bool:
    """Every bias starts at 0 and every norm's gain at 1, and one step of training moves them."""
    vectors = [parameter for parameter in parameters if parameter.dim() == 1]
    return bool(vectors) and all(not vector.any() or (vector == 1).all() for vector in vectors)


def is_untrained(body: nn.Module) -> bool:
    return at_their_start(body.parameters())


def has_new_head(network: PreTrainedModel) -> bool:
    """True after `AutoModelForSequenceClassification.from_pretrained("gpt2")`, until training."""
    body = set(network.base_model.parameters())
    head = [parameter for parameter in network.parameters() if parameter not in body]
    if all(parameter.dim() == 1 for parameter in head):
        return False  # it scores with the body's own embeddings
    if any(parameter.dim() == 1 for parameter in head):
        return at_their_start(head) and not is_trained_ranker(network, head)
    if type(network).__name__ in (network.config.architectures or ()):
        return False
    # With no bias to go by: it came from no file, and was written once, by its initialisation.
    # A fused optimizer's writes are not counted, so such a head is trusted only once it is saved.
    untouched = all(not was_loaded(matrix) and matrix._version <= 1 for matrix in head)
    return untouched and any(map(was_loaded, body))


def is_trained_ranker(network: PreTrainedModel, head: Sequence[Tensor]) -> bool:
    """A loss on the difference of two scores never moves their bias, but it spreads the weights."""
    start = getattr(network.config, "initializer_range", None)
    if not start or [len(parameter) for parameter in head] != [1, 1]:
        return False
    weights = max(head, key=Tensor.numel).detach().float()
    standard_error = start / (2 * weights.numel()) ** 0.5
    return bool(weights.std() > start + 6 * standard_error)


def was_loaded(parameter: Tensor) -> bool:
    return getattr(parameter, "_is_hf_initialized", False)

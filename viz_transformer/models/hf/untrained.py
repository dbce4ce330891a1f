"""Tells weights that are still as transformers initialised them from weights that were trained."""

from collections.abc import Iterable, Sequence

from torch import Tensor, nn
from transformers import PreTrainedModel


def is_as_initialised(parameters: Iterable[Tensor]) -> bool:
    """Every bias starts at 0 and every norm's gain at 1, and one step of training moves them."""
    vectors = [parameter for parameter in parameters if parameter.dim() == 1]
    return bool(vectors) and all(not vector.any() or (vector == 1).all() for vector in vectors)


def is_untrained(body: nn.Module) -> bool:
    return is_as_initialised(body.parameters())


def has_new_head(network: PreTrainedModel) -> bool:
    """True after `AutoModelForSequenceClassification.from_pretrained` on a body, until training.

    A head without biases, such as GPT-2's classifier, can't be told from a trained one.
    """
    body = set(network.base_model.parameters())
    head = [parameter for parameter in network.parameters() if parameter not in body]
    if all(parameter.dim() == 1 for parameter in head):
        return False  # it scores with the body's own embeddings
    return is_as_initialised(head) and not is_trained_ranker(network, head)


def is_trained_ranker(network: PreTrainedModel, head: Sequence[Tensor]) -> bool:
    """A loss on the difference of two scores never moves their bias, but it spreads the weights."""
    start = getattr(network.config, "initializer_range", None)
    if not start or [len(parameter) for parameter in head] != [1, 1]:
        return False
    weights = max(head, key=Tensor.numel).detach().float()
    standard_error = start / (2 * weights.numel()) ** 0.5
    return bool(weights.std() > start + 6 * standard_error)

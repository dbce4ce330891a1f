"""What training minimises. `log_probs` is (batch, position, class); `labels` (batch, position)."""

from torch import Tensor


def mean_over_labels(values: Tensor, labels: Tensor) -> Tensor:
    """Padding has a negative label, and does not count."""
    counted = labels >= 0
    return values.where(counted, 0).sum() / counted.sum().clamp(min=1)


def cross_entropy(log_probs: Tensor, labels: Tensor) -> Tensor:
    """−log p(the right answer), in nats."""
    right = log_probs.gather(-1, labels.clamp(min=0)[..., None])[..., 0]
    return mean_over_labels(-right, labels)


def smoothed(loss: Tensor, log_probs: Tensor, labels: Tensor, smoothing: float) -> Tensor:
    """Label smoothing (section 5.4): a share of the right answer is spread over all answers."""
    if not smoothing:
        return loss
    return (1 - smoothing) * loss + smoothing * mean_over_labels(-log_probs.mean(-1), labels)


def distillation(log_probs: Tensor, taught: Tensor, labels: Tensor, temperature: float) -> Tensor:
    """T² KL(teacher ‖ student), both softened by T (Hinton et al., 2015). `taught` is logits.

    Softening shrinks the gradient by T², and the factor gives that back.
    """
    teacher, student = ((each / temperature).log_softmax(-1) for each in (taught, log_probs))
    divergence = (teacher.exp() * (teacher - student)).sum(-1)
    return temperature**2 * mean_over_labels(divergence, labels)


def disagreement(log_probs: Tensor, labels: Tensor) -> Tensor:
    """R-Drop (Liang et al., 2021), for a batch that holds each row twice.

    The two copies met different dropout. This is the symmetric KL divergence of their answers.
    """
    first, second = log_probs.chunk(2)
    divergence = ((first.exp() - second.exp()) * (first - second)).sum(-1) / 2
    return mean_over_labels(divergence, labels.chunk(2)[0])

"""What training minimises. `logits` and `log_probs` are (batch, position, class)."""

import math
from typing import Any

import torch
from torch import Tensor

LOGITS_PER_CHUNK = 1_000_000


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
    return (1 - smoothing) * loss + smoothing * mean_over_labels(-log_probs.mean(-1), labels)


class FusedCrossEntropy(torch.autograd.Function):
    """The same two results from the logits, faster and in less memory.

    The logits are the largest tensor of a step, and autograd would make five more of that size.
    But the gradient is simply the probabilities minus the target, so it is computed along with the
    loss, for as many positions at a time as stay in the processor's cache.
    """

    @staticmethod
    def forward(
        ctx: Any, logits: Tensor, labels: Tensor, smoothing: float
    ) -> tuple[Tensor, Tensor]:
        """→ the plain cross-entropy, which has no gradient, and the smoothed one."""
        classes, counted = logits.size(-1), labels >= 0
        gradient = logits.new_empty(logits.shape)
        shares = counted / counted.sum().clamp(min=1)  # of the mean, for each position
        size = math.ceil(LOGITS_PER_CHUNK / classes) if logits.is_cpu else labels.numel()
        tables = logits, labels.clamp(min=0)[..., None], shares[..., None], gradient
        plain, uniform = shares.new_zeros(()), shares.new_zeros(())
        for scores, right, share, out in zip(
            *(table.flatten(0, 1).split(size) for table in tables), strict=True
        ):
            log_probs = scores.log_softmax(-1, dtype=torch.float32)
            plain -= (share * log_probs.gather(-1, right)).sum()
            uniform -= (share * log_probs.mean(-1, keepdim=True)).sum()
            error = log_probs.exp_().sub_(smoothing / classes)
            error.scatter_(-1, right, error.gather(-1, right) - (1 - smoothing))
            out.copy_(error.mul_(share))
        ctx.save_for_backward(gradient)
        ctx.mark_non_differentiable(plain)
        return plain, (1 - smoothing) * plain + smoothing * uniform

    @staticmethod
    def backward(ctx: Any, *of_outputs: Tensor) -> tuple[Tensor, None, None]:
        (gradient,) = ctx.saved_tensors
        return gradient.mul_(of_outputs[1]), None, None


def distillation(
    logits: Tensor, teacher_logits: Tensor, labels: Tensor, temperature: float
) -> Tensor:
    """T² KL(teacher ‖ student), both softened by T (Hinton et al., 2015).

    Softening shrinks the gradient by T², and the factor gives that back.
    """
    teacher, student = (
        (each.float() / temperature).log_softmax(-1) for each in (teacher_logits, logits)
    )
    divergence = (teacher.exp() * (teacher - student)).sum(-1)
    return temperature**2 * mean_over_labels(divergence, labels)


def r_drop(logits: Tensor, labels: Tensor) -> Tensor:
    """R-Drop (Liang et al., 2021), for a batch that holds each row twice.

    The two copies met different dropout. This is the symmetric KL divergence of their answers.
    """
    first, second = logits.log_softmax(-1, dtype=torch.float32).chunk(2)
    divergence = ((first.exp() - second.exp()) * (first - second)).sum(-1) / 2
    return mean_over_labels(divergence, labels.chunk(2)[0])

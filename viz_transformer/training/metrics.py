"""How good a set of answers is. Every figure is a percentage, and the first is the main one."""

from collections import Counter
from collections.abc import Hashable, Sequence
from statistics import fmean

from sacrebleu.metrics import BLEU, CHRF

from viz_transformer.decoding.comparison import bleu_tokenizer

LEADING = {
    "translation": "bleu",
    "classification": "accuracy",
    "tagging": "entity_f1",
    "language_model": "perplexity",
}


def translation_metrics(written: Sequence[str], wanted: Sequence[str]) -> dict[str, float]:
    tokenizer = bleu_tokenizer("".join(wanted))
    # Without effective_order, perfect answers would score 0 when none has four words.
    bleu = BLEU(tokenize=tokenizer, force=True, effective_order=True)
    same = [a.split() == b.split() for a, b in zip(written, wanted, strict=True)]
    return {
        "bleu": bleu.corpus_score(written, [wanted]).score,
        "chrf": CHRF().corpus_score(written, [wanted]).score,
        "exact_match": 100 * fmean(same),
    }


def sentence_chrf(written: str, wanted: str) -> float:
    return CHRF().sentence_score(written, [wanted]).score


def f1(right: int, given: int, wanted: int) -> float:
    """The harmonic mean of precision (right / given) and recall (right / wanted)."""
    return 200 * right / (given + wanted) if right else 0.0


def classification_metrics(
    given: Sequence[Hashable], wanted: Sequence[Hashable]
) -> dict[str, float]:
    """Macro F1 gives a rare class the same say as a common one."""
    right = Counter(a for a, b in zip(given, wanted, strict=True) if a == b)
    times_given, times_wanted = Counter(given), Counter(wanted)
    each = [f1(right[c], times_given[c], times_wanted[c]) for c in times_given | times_wanted]
    return {"accuracy": 100 * right.total() / len(wanted), "macro_f1": fmean(each)}


def entity_metrics(right: int, given: int, wanted: int) -> dict[str, float]:
    """An entity is right only when its start, end and type all are."""
    return {
        "entity_f1": f1(right, given, wanted),
        "precision": 100 * right / max(given, 1),
        "recall": 100 * right / max(wanted, 1),
    }

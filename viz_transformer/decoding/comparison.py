"""Compares greedy and beam search: where they diverge, why one won, and their chrF and BLEU."""

import re
from difflib import SequenceMatcher
from itertools import accumulate
from typing import Literal, NamedTuple

from viz_transformer.decoding.result import Decoding, Hypothesis
from viz_transformer.formatting import decimals_to_rank
from viz_transformer.strings import Message

Verdict = Literal["agree", "likelier", "length", "pruned", "gave_up"]

HAN = re.compile("[\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff]")
# Kana, Thai, Lao, Burmese and Khmer have no spaces either, and the Chinese tokenizer splits none.
OTHER_UNSPACED = re.compile("[\u3041-\u30fa\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]")


def verdict(result: Decoding) -> Verdict:
    """Beam search wins by probability or by length penalty. It loses by dropping greedy's path."""
    greedy, beam = result.greedy, result.beams[0]
    if greedy.ids == beam.ids:
        return "agree"
    if beam.score >= greedy.score:
        return "likelier" if beam.log_prob >= greedy.log_prob else "length"
    return "pruned" if pruned_step(result) else "gave_up"


def divergence_step(first: Hypothesis, second: Hypothesis) -> int:
    """The first step, counted from 1, at which they differ or one has no token left."""
    pairs = enumerate(zip(first.ids, second.ids, strict=False), 1)
    shorter = min(len(first.ids), len(second.ids))
    return next((step for step, (one, other) in pairs if one != other), shorter + 1)


def pruned_step(result: Decoding) -> int | None:
    """The step at which greedy's path fell out of the beam."""
    path = tuple(result.greedy.ids)
    for step, candidates in enumerate(result.tree.steps["beam"][: len(path)], 1):
        if not any(each.ids == path[:step] and each.fate != "pruned" for each in candidates):
            return step
    return None


def overtake_step(result: Decoding) -> int:
    """The step from which the winning beam's total stays at or above greedy's."""
    nodes = result.tree.nodes()
    greedy, beam = (
        list(accumulate(nodes[tuple(output.ids)].log_ps))
        for output in (result.greedy, result.beams[0])
    )
    behind = [
        step
        for step in range(1, max(len(greedy), len(beam)) + 1)
        if beam[:step][-1] < greedy[:step][-1]  # a finished text keeps its last total
    ]
    return max(behind, default=divergence_step(result.greedy, result.beams[0]) - 1) + 1


def explain(result: Decoding) -> Message:
    """One sentence on the outcome."""
    greedy, beam, outcome = result.greedy, result.beams[0], verdict(result)
    if not result.done:
        return Message("decoding.unfinished", steps=result.tree.depth)
    if outcome == "agree":
        return Message("decoding.agree" if result.settings.beams > 1 else "decoding.width_one")
    step = divergence_step(greedy, beam)
    parting = Message(
        "decoding.parting",
        step=step,
        greedy=greedy.labels[step - 1],
        greedy_p=format_probability(greedy.probabilities[step - 1]),
        beam=beam.labels[step - 1],
        beam_p=format_probability(beam.probabilities[step - 1]),
    )
    totals = format_pair(beam.log_prob, greedy.log_prob)
    scores = format_pair(beam.score, greedy.score)
    reasons: dict[Verdict, Message] = {
        "likelier": Message("decoding.likelier", step=overtake_step(result), totals=totals),
        "length": Message(
            "decoding.length",
            totals=totals,
            scores=scores,
            beam=len(beam.ids),
            greedy=len(greedy.ids),
        ),
        "pruned": Message(
            "decoding.pruned",
            step=pruned_step(result),
            scores=format_pair(greedy.score, beam.score),
        ),
        "gave_up": Message(
            "decoding.gave_up",
            step=len(result.tree.steps["beam"]),
            scores=format_pair(greedy.score, beam.score),
        ),
    }
    return Message("decoding.explanation", parting=parting, reason=reasons[outcome])


def cost_summary(result: Decoding) -> Message:
    """What each search cost, in decoder rows: one for each candidate that it continued."""
    greedy, beam, needed = result.rows["greedy"], result.rows["beam"], sum(result.rows.values())
    return Message(
        "decoding.work", greedy=greedy, beam=beam, needed=needed, computed=result.rows_computed
    )


def format_pair(first: float, second: float) -> Message:
    """With as many decimals as it takes to tell the two apart."""
    places = decimals_to_rank([first, second], most=5)
    return Message(
        "decoding.against", first=format_signed(first, places), second=format_signed(second, places)
    )


def format_signed(value: float, places: int = 3) -> str:
    return f"{value:z.{places}f}".replace("-", "−")


def format_probability(p: float) -> str:
    """A small probability must not read as zero."""
    return "<0.001" if p < 0.001 else f"{p:.3f}" if p < 0.0095 else f"{p:.2f}"


def differing_tokens(output: Hypothesis, other: Hypothesis) -> list[bool]:
    """For each token of `output`: has it no counterpart in `other`?"""
    same = divergence_step(output, other) - 1
    # Sorted, so that both sides mark the same alignment.
    first, second = sorted([output.ids[same:], other.ids[same:]])
    marks = [False] * same + [True] * (len(output.ids) - same)
    for a, b, size in SequenceMatcher(None, first, second, autojunk=False).get_matching_blocks():
        start = same + (a if output.ids[same:] == first else b)
        marks[start : start + size] = [False] * size
    return marks


class ReferenceScores(NamedTuple):
    chrf: float
    bleu: float


def bleu_tokenizer(references: str) -> str:
    """BLEU counts words. Where no spaces mark them, it counts characters."""
    if 20 * len(OTHER_UNSPACED.findall(references)) > len(references):
        return "char"
    return "zh" if 5 * len(HAN.findall(references)) >= len(references) else "13a"


def reference_scores(text: str, reference: str) -> ReferenceScores:
    """Sentence-level chrF and BLEU, 0 to 100."""
    import sacrebleu  # a tenth of a second that only those with a reference should wait for

    bleu = sacrebleu.sentence_bleu(text, [reference], tokenize=bleu_tokenizer(reference))
    return ReferenceScores(sacrebleu.sentence_chrf(text, [reference]).score, bleu.score)

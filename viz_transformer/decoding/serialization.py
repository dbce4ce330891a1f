"""A `Decoding` as plain data, for the command line's JSON and for the API."""

from typing import Any

from viz_transformer.decoding.comparison import reference_scores
from viz_transformer.decoding.result import Decoding, Hypothesis


def hypothesis_scores(output: Hypothesis, reference: str | None) -> dict[str, float]:
    scores = {"score": output.score, "log_prob": output.log_prob}
    return scores | reference_scores(output.text, reference)._asdict() if reference else scores


def to_dict(result: Decoding, reference: str | None) -> dict[str, Any]:
    def described(output: Hypothesis) -> dict[str, Any]:
        plain = {name: getattr(output, name) for name in ("text", "ids", "probabilities", "ended")}
        return plain | hypothesis_scores(output, reference)

    return {
        "model": result.model,
        "text": result.text,
        "settings": vars(result.settings),
        "greedy": described(result.greedy),
        "beams": [described(beam) for beam in result.beams],
        "sample": result.sample and described(result.sample),
        "rows": result.rows,
        "notes": [str(note) for note in result.notes],
        "tree": result.tree.records(),
    }

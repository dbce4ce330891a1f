"""Our models of pairs, scores, several labels, spans and masks, on the pages that look inside."""

import numpy as np
import pytest

from tests.runs.small import worked_here
from tests.runs.test_tasks import OURS, created, page
from tests.steps.reader import Reader
from tests.training.samples import trainer
from viz_transformer.trace import Answer, Outcome, Trace
from viz_transformer.ui.components.answer import answer_blocks
from viz_transformer.ui.components.blocks import Chips
from viz_transformer.ui.components.code_listing import Formula

VIEWS = {
    "attention": [""],
    "masks": ["batch", "paint", "padding"],
    "positions": ["model", "shuffle"],
}


@pytest.mark.parametrize("task", OURS)
def test_every_page_opens_on_the_runs_own_example(task):
    probe = worked_here(created("mine", task)).config.probe
    for name, views in VIEWS.items():
        for view in views:
            reply = page(page=name, view=view, model="mine")
            assert '"style": "error"' not in reply and '"wrong_field": null' in reply, (name, view)
            assert view == "model" or (probe.text in reply and (probe.pair or "") in reply)


@pytest.mark.parametrize("task", OURS)
def test_every_step_renders(task):
    model = trainer(task).learner.model()
    text = {"text": "a b [MASK]" if task == "fill_mask" else "a b"}
    reader = Reader(model, **text | ({"pair": "c s d"} if model.info.takes_pair else {}))
    assert len(reader.sends_every_step()) > 10
    [formula] = reader.find(Formula, "logits")
    assert ("GELU" in formula.latex) == (task == "fill_mask")


@pytest.mark.parametrize("positions", ["rotary", "sinusoidal", "learned"])
def test_segment_embeddings_are_part_of_the_sum(positions):
    model = trainer("question_answering", network={"positions": positions}).learner.model()
    reader = Reader(model, text="a b", pair="c d")
    [formula], shown = reader.find(Formula, "positions"), vars(reader.numbers("positions"))
    assert "T[s_i]" in formula.latex and ("P[i]" in formula.latex) == (positions != "rotary")
    trace = model.trace("a b", pair="c d", capture=True)
    *terms, total = shown.values()
    np.testing.assert_allclose(total, trace.internals["encoder", None, "input"], atol=1e-6)
    np.testing.assert_allclose(sum(terms), total, atol=1e-6)
    table = model.network.encoder.add_positions.token_types.weight.detach()
    np.testing.assert_array_equal(shown["token_types"][[0, -1]], table)


def test_an_empty_answer_is_named():
    def shown(answer):
        blocks = answer_blocks(Trace("model", "text", {}, answer))
        parts = (part for b in blocks for part in (b.chips if isinstance(b, Chips) else [b]))
        return [str(part.text) for part in parts][1:]

    spans = (Outcome("", 0.9), Outcome("Paris", 0.1))
    assert shown(Answer("question_answering", "", spans)) == ["(no answer)", "Paris"]
    labels = (Outcome("a", 0.4), Outcome("b", 0.3))
    assert shown(Answer("classification", "", labels)) == ["(no labels)", "a", "b"]
    assert shown(Answer("classification", "a", labels)) == ["a", "b"]

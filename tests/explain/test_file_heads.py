"""Head scores over many inputs."""

import weakref

import numpy as np
import pytest

import viz_transformer as vt
from tests.models import tiny
from tests.traces import make_trace

TEXTS = ["the cat sat", "the dog ran", "one cat sat, one cat sat", "one", "the cat sat"]


def test_every_token_counts_once():
    looks_back = make_trace("a b c d", [[np.eye(4)[[0, 0, 1, 2]]]])
    looks_at_itself = make_trace("a a", [[np.eye(2)]])
    traces = [looks_back, looks_at_itself]
    assert vt.rank_heads(traces, "previous") == [("encoder", 0, 0, 3 / 4)]
    assert vt.rank_heads(traces, "self") == [("encoder", 0, 0, 3 / 6)]
    assert vt.rank_heads(traces, "duplicate") == [("encoder", 0, 0, 0)]  # only one has a repeat


def test_a_generators_traces_are_not_kept():
    made = []

    def traces():
        for _ in range(5):
            assert sum(each() is not None for each in made) <= 1
            made.append(weakref.ref(trace := make_trace("a b c")))
            yield trace

    assert vt.rank_heads(traces(), "self") == vt.rank_heads(make_trace("a b c"), "self")


def test_what_cannot_be_ranked_says_why(translator):
    for traces, said in [
        ([], "no traces"),
        ("你好", "got a str"),
        ([make_trace("a b"), translator.trace("你好")], "different models"),
    ]:
        with pytest.raises(vt.InputError, match=said):
            vt.rank_heads(traces, "self")


@pytest.mark.parametrize("family", ["bert", "gpt2", "deberta-v2", "longformer", "t5"])
def test_batched_scores_are_those_of_single_traces(family):
    model = vt.wrap(*tiny.build(family))
    is_seq2seq = model.task.is_seq2seq
    data = [vt.Pair(text, "the mat") for text in TEXTS] if is_seq2seq else TEXTS
    report = model.score_heads(data)
    traces = [model.trace(text, target="the mat" if is_seq2seq else None) for text in TEXTS]
    for score in ("previous", "entropy", "induction"):
        ours = {head[:3]: head.score for head in report.ranked(score)}
        assert ours == pytest.approx({h[:3]: h.score for h in vt.rank_heads(traces, score)}, 1e-3)
    stack = traces[0].stacks[0]
    by_hand = {t.text: np.diagonal(t.attention(stack)[1, 2], -1) for t in traces}
    pooled = np.concatenate([by_hand[text] for text in TEXTS]).mean()
    assert report.scores["previous"][stack][1, 2] == pytest.approx(pooled, abs=1e-5)
    best = report.examples("previous", stack, 1, 2)
    assert len({each.text for each in best}) == len(best) >= 3
    assert [e.score for e in best] == pytest.approx([by_hand[e.text].mean() for e in best], 1e-3)


def test_the_clearest_examples_are_the_best_of_all(tmp_path):
    model = vt.prune(vt.load("intent-zh", device="cpu"), [("encoder", 0, 1)], tmp_path / "pruned")
    texts = [f"明天{hour}点叫醒我{'吧' * (hour % 3)}" for hour in range(20)]
    report = model.score_heads([vt.Labelled(text, "x") for text in [*texts, "长" * 500]])
    stack, layer, head, _ = report.ranked("next")[0]
    own = {t: np.diagonal(model.trace(t).attention(stack)[layer, head], 1).mean() for t in texts}
    best = [each.score for each in report.examples("next", stack, layer, head)]
    assert best == pytest.approx(sorted(own.values(), reverse=True)[:5], abs=1e-5)
    assert len(report.ranked("next")) == 11 and "1 of 21" in str(report.notes[-1])

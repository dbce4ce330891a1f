import itertools

import pytest
import torch

import viz_transformer as vt
from benchmarks.crf import CrfTagging
from tests.models import tiny
from tests.training.samples import trainer
from viz_transformer.data.augmentation import augment
from viz_transformer.training.batches import collate
from viz_transformer.training.examples import Labelled, LabelledPair, Passage
from viz_transformer.training.settings import Settings


def test_back_translation_adds_paraphrases_in_each_texts_own_language():
    given = [
        Labelled("这家饭馆的菜非常好吃。", "好"),
        Labelled("The food here tastes awful.", "bad"),
    ]
    skipped = [Labelled("很好" * 400, "好"), Labelled("Очень вкусно", "好")]
    found = augment(given + skipped, Settings(back_translations=3))
    assert found == augment(given + skipped, Settings(back_translations=3))
    assert found[:4] == given + skipped and len(set(found)) == len(found)
    assert {(example.label, example.text.isascii()) for example in found[4:]} == {
        ("好", False),
        ("bad", True),
    }


def test_back_translation_changes_only_the_first_text_of_a_pair():
    example = LabelledPair("The food here tastes awful.", "I would not go again.", "yes")
    found = augment([example], Settings(back_translations=3))
    assert len(found) > 1 and {(each.pair, each.label) for each in found} == {(example.pair, "yes")}


@pytest.mark.parametrize("example", [Passage("Hello there."), Labelled("Очень вкусно", "a")])
def test_back_translation_that_could_add_nothing_is_refused(example):
    with pytest.raises(vt.InputError) as error:
        augment([example], Settings(back_translations=1))
    assert error.value.message.key == "training.cannot_back_translate"


def test_token_dropout_spares_the_special_tokens_of_a_hugging_face_model(tmp_path):
    _, tokenizer = tiny.save(tmp_path, "bert")
    made = trainer("pair_classification", model=str(tmp_path), unknown_rate=0.3)
    batch = collate(made.learner, made.rows.rows)
    dropped = made.learner.with_unknowns(batch, 0.3).inputs
    is_text = ~torch.isin(batch.inputs, torch.tensor(tokenizer.all_special_ids))
    assert (dropped == batch.inputs)[~is_text].all()
    assert (dropped == tokenizer.unk_token_id)[is_text].float().mean() == pytest.approx(
        0.3, abs=0.03
    )


def test_the_crf_baseline_equals_a_sum_over_all_sequences():
    torch.manual_seed(0)
    task, logits = CrfTagging(["O", "B-A", "B-B"], False, torch.randn(4, 3)), torch.randn(2, 3, 3)
    labels, loss = torch.tensor([[1, 0, 2], [2, 1, -100]]), 0
    for row, tags in zip(logits, ([1, 0, 2], [2, 1]), strict=True):
        scores = {
            path: sum(row[i, t] + task.transitions[(-1, *path)[i], t] for i, t in enumerate(path))
            for path in itertools.product(range(3), repeat=len(tags))
        }
        loss += torch.stack(list(scores.values())).logsumexp(0) - scores[tuple(tags)]
        assert task.decide(row[: len(tags)]) == list(max(scores, key=scores.get))
    assert task.loss(logits, labels, 0)[0] == pytest.approx(loss / 5)

from dataclasses import replace

import pytest
import torch
from torch.nn import functional

import viz_transformer as vt
from tests.shrinking.small import EXAMPLES, random_model, saved
from viz_transformer.nn import losses
from viz_transformer.training.evaluation import evenly_spaced
from viz_transformer.training.examples import Labelled, Pair, Splits
from viz_transformer.training.settings import Settings
from viz_transformer.training.shrinking.distilling import Distiller
from viz_transformer.training.splitting import hold_out

STUDENT = Settings("tiny", steps=30, batch_size=8, network={"layers": 1, "d_model": 16, "d_ff": 32})


@pytest.mark.parametrize("temperature", [1, 3.5])
def test_the_loss_is_torchs_kl_divergence_without_the_padding(temperature):
    torch.manual_seed(0)
    student, teacher = torch.randn(2, 3, 4, 7) * 3
    labels = torch.tensor([[1, 2, 3, 4], [5, 6, -100, -100], [0, -100, -100, -100]])
    real = labels >= 0
    expected = temperature**2 * functional.kl_div(
        (student[real] / temperature).log_softmax(-1),
        (teacher[real] / temperature).softmax(-1),
        reduction="batchmean",
    )
    got = losses.distillation(student.log_softmax(-1), teacher, labels, temperature)
    torch.testing.assert_close(got, expected)


@pytest.mark.parametrize("architecture", EXAMPLES)
def test_the_students_differ_only_in_their_loss(architecture):
    teacher, data = random_model(architecture), hold_out(EXAMPLES[architecture])
    taught, alone = (Distiller(teacher, data, STUDENT, 2, w, "cpu") for w in (0.7, 0))
    assert taught.advance().loss == alone.advance().loss  # the same weights, batch and dropout
    assert taught.advance(5).loss != alone.advance(5).loss


@pytest.mark.parametrize("architecture", EXAMPLES)
def test_asking_ahead_gives_the_same_answers(architecture):
    data = hold_out(EXAMPLES[architecture])
    trainer = Distiller(random_model(architecture), data, STUDENT, device="cpu")
    rows = trainer.batches[0]
    fresh = trainer.teacher_logits(rows)
    trainer.cache_teacher_logits()
    assert len(trainer.cache) == len(data.train)
    torch.testing.assert_close(trainer.teacher_logits(rows), fresh, atol=1e-5, rtol=0)


@pytest.mark.parametrize("architecture", ["encoder_decoder", "classifier", "tagger"])
def test_no_student_sees_an_answer_that_is_withheld(architecture):
    teacher, data = random_model(architecture), hold_out(EXAMPLES[architecture])
    given = evenly_spaced(data.train, 5)
    spoilt = Splits([e if e in given else with_wrong_answer(e) for e in data.train], data.dev)
    taught, misled = (Distiller(teacher, d, STUDENT, 2, 0.7, "cpu", 5) for d in (data, spoilt))
    alone = Distiller(teacher, data, STUDENT, 2, 0, "cpu", 5)
    assert alone.rows.examples == given and taught.rows.examples == list(data.train)
    torch.testing.assert_close(alone.parameters, taught.parameters, atol=0, rtol=0)
    labels = [[row.labels.tolist() for row in each.rows.rows] for each in (taught, misled, alone)]
    assert labels[0] == labels[1]
    assert [labels[0][data.train.index(example)] for example in given] == labels[2]


def with_wrong_answer(example):
    if isinstance(example, Pair):
        return replace(example, target=example.target + "1")
    if isinstance(example, Labelled):
        return replace(example, label="odd" if example.label == "even" else "even")
    return replace(example, tags=("O",) * len(example.tags))


def test_a_student_follows_a_hugging_face_teacher_against_the_labels(tmp_path):
    """The teacher numbers its classes out of alphabetical order, and every label says otherwise."""
    names = {"id2label": {0: "yes", 1: "no"}, "label2id": {"yes": 0, "no": 1}}
    teacher = vt.load(saved(tmp_path, "bert", "SequenceClassification", **names), device="cpu")
    texts = ["the cat", "one two three", "dogs are playing", "the garden", "six seven", "on a mat"]
    logits = teacher.logits([teacher.tokenize(text) for text in texts]).detach()[:, 0]
    head = teacher.network.classifier
    with torch.no_grad():  # so that it is sure, and gives each answer to half of the texts
        head.bias[0] -= (logits[:, 0] - logits[:, 1]).quantile(0.5)
        for parameter in head.parameters():
            parameter *= 1e4
    said = teacher.predict(texts)
    assert set(said) == {"yes", "no"}
    wrong = [Labelled(t, "no" if s == "yes" else "yes") for t, s in zip(texts, said, strict=True)]
    settings = Settings("tiny", steps=60, network=STUDENT.network, learning_rate=0.02)
    trainer = Distiller(teacher, Splits(wrong, wrong), settings, 2, 1.0, "cpu")
    trainer.advance(60)
    assert trainer.learner.model().predict(texts) == said

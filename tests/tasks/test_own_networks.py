"""The tasks of pairs, spans and masked text, on our own encoder."""

import json

import numpy as np
import pytest

import viz_transformer as vt
from tests.training.samples import examples, trained, trainer
from viz_transformer.tasks import TASKS
from viz_transformer.tasks.base import Evaluation
from viz_transformer.tasks.question_answering import squad_metrics
from viz_transformer.training.evaluation import Evaluator
from viz_transformer.training.examples import MultiLabelled, Question, Scored
from viz_transformer.training.splitting import hold_out

LEARNABLE = ["pair_classification", "regression", "multi_label", "question_answering", "fill_mask"]


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    found = {}
    for task in LEARNABLE:
        made = trained(task, steps=300, count=600, network={"dropout": 0.0}, learning_rate=6e-3)
        made.learner.save(folder := tmp_path_factory.mktemp(task))
        found[task] = folder, made
    return found


@pytest.mark.parametrize("task", LEARNABLE)
def test_it_is_learnt_and_scores_the_same_once_saved(task, folders):
    folder, made = folders[task]
    scores = made.evaluate()
    assert scores.metrics[TASKS[task].main_metric] > 85
    assert Evaluator(vt.load(folder), hold_out(examples(task, 600)).dev).score() == scores
    assert json.loads((folder / "config.json").read_bytes())["format_version"] == 3


@pytest.mark.parametrize("task", ["pair_classification", "question_answering"])
def test_a_trace_reads_a_pair_as_training_does(task, folders):
    model = vt.load(folders[task][0])
    trace = model.trace("a b", pair="c s d", capture=True)
    [encoding] = model.processor.encode_batch(["a b"], ["c s d"])
    keys = trace.stack("encoder").keys
    assert [token.id for token in keys] == encoding.ids.tolist()
    assert [getattr(token, "type_id", 0) for token in keys] == encoding.type_ids.tolist()
    terms = [
        trace.internals.get(("encoder", None, name), 0)
        for name in ("embeddings", "positions", "token_types")
    ]
    np.testing.assert_allclose(sum(terms), trace.internals["encoder", None, "input"], atol=1e-6)
    assert model.predict([("a b", "c s d")]) == [trace.answer.text]


def test_answers_are_those_of_the_task(folders):
    load = {task: vt.load(folder) for task, (folder, _) in folders.items()}
    pairs = [("a b c", "d e f"), ("d e f", "a b c")]
    assert load["pair_classification"].predict(pairs) == ["without", "with a"]
    assert load["multi_label"].predict(["c d a", "d e f"]) == ["a, c", ""]
    assert float(load["regression"].predict(pairs[:1])[0]) == pytest.approx(0, abs=0.5)
    assert load["fill_mask"].predict(["a b [MASK] d e f g h"]) != [""]
    assert load["question_answering"].predict([("s", "a b c s g h c"), ("s", "a b c d g h c")]) == [
        "g",
        "",
    ]


def test_a_model_that_met_no_unanswerable_question_always_answers():
    data = hold_out([example for example in examples("question_answering") if example.answers])
    model = vt.Trainer(data, vt.Settings("tiny", steps=1), "cpu").learner.model()
    assert all(model.predict([("s", "abc"), ("s", "defg")]))


def test_a_pretrained_encoder_is_fine_tuned_beside_one_with_random_weights(folders):
    folder = str(folders["fill_mask"][0])
    trainers = [
        trainer("pair_classification", model=folder, random_weights=random)
        for random in (False, True)
    ]
    assert [each.plan.learning_rate for each in trainers] == [3e-3, 3e-3]
    tuned, twin = (each.learner for each in trainers)
    assert tuned.network.config == twin.network.config
    name = "encoder.layers.0.self_attention.w_q.weight"
    pretrained = vt.load(folder).network.get_parameter(name)
    assert tuned.network.get_parameter(name).equal(pretrained)
    assert not twin.network.get_parameter(name).equal(pretrained)


@pytest.mark.parametrize(
    ("task", "model", "key"),
    [
        ("chat", "tiny", "training.no_chat_template"),
        ("fill_mask", "zh-en", "training.wrong_task"),
        ("question_answering", "shakespeare", "training.wrong_task"),
        ("pair_classification", "lstm", "training.wrong_task"),
    ],
)
def test_a_model_that_cannot_learn_the_task_is_refused(task, model, key):
    with pytest.raises(vt.InputError) as error:
        trainer(task, model=model)
    assert error.value.message.key == key


def test_questions_on_one_article_are_held_out_together():
    questions = [Question(f"q{i}", f"p{i}", (), article=f"a{i % 20}") for i in range(200)]
    data = hold_out(questions)
    assert {q.article for q in data.dev}.isdisjoint(q.article for q in data.train)


@pytest.mark.parametrize(
    ("given", "wanted", "f1"),
    [
        ("The Eiffel tower.", ["eiffel Tower"], 100),
        ("in 1889 or so", ["1889"], 40),  # precision 1/4, recall 1
        ("", [], 100),
        ("Paris", [], 0),
        ("", ["Paris"], 0),
    ],
)
def test_english_answers_score_by_squads_rules(given, wanted, f1):
    assert squad_metrics([given], [wanted]) == {"answer_f1": f1, "exact_match": 100 * (f1 == 100)}


def test_metrics_worked_by_hand():
    chinese = squad_metrics(["北京大学。"], [["清华", "北京"]])  # 2 of 4 characters, and all 2
    assert chinese == pytest.approx({"answer_f1": 100 * 2 / 3, "exact_match": 0})
    scored = [Scored("", score) for score in (1, 2, 2, 10)]
    found = TASKS["regression"].metrics(Evaluation(scored, [], [[1], [2], [3], [4]], 0))
    assert found == pytest.approx({"pearson": 83.12, "spearman": 94.87}, abs=0.01)
    rows = [MultiLabelled("", ("a", "b")), MultiLabelled("", ("a",))]
    task = TASKS["multi_label"].with_settings(labels=["a", "b"])
    found = task.metrics(Evaluation(rows, [], [[0], [0]], 0))
    assert found == pytest.approx({"micro_f1": 80, "macro_f1": 50, "exact_match": 50})

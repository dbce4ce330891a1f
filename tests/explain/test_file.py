"""`model.evaluate`, against references that share no code with it."""

import csv
import json
import math
from collections import Counter
from functools import cache

import numpy as np
import pytest
import sacrebleu
import torch

import viz_transformer as vt
from tests.models import tiny
from tests.training.samples import examples, trained
from viz_transformer.cli import main
from viz_transformer.data.builtin import templates
from viz_transformer.nn.hooks import FilteredHook, using_hooks
from viz_transformer.training.evaluation import Evaluator, evenly_spaced
from viz_transformer.views.builders.explain.report import pictures

TASKS = """classification pair_classification regression multi_label tagging question_answering
    translation language_model fill_mask""".split()  # noqa: SIM905
TEXTS = ["the cat sat", "one two three four five six", "the dogs are playing", "=1+1 <b>猫</b> 😀"]


@cache
def model_for(task):
    return trained(task, steps=8, count=60).learner.model()


@pytest.fixture(scope="module")
def intents():
    return vt.load("intent-zh", device="cpu")


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("family", ["bert", "gpt2"])  # the second has no padding token
def test_a_classifier_equals_transformers_row_by_row(family, tmp_path):
    names = {"id2label": {0: "bad", 1: "good", 2: "mixed"}}
    network, tokenizer = tiny.build(family, "SequenceClassification", **names)
    texts = [f"{a} {b}" for a in TEXTS for b in TEXTS]
    wanted = np.arange(len(texts)) % 3
    with torch.no_grad():
        logits = torch.cat([network(**tokenizer(t, return_tensors="pt")).logits for t in texts])
    chances, chosen = logits.softmax(-1).numpy(), logits.argmax(-1).numpy()
    with (path := tmp_path / "reviews.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *zip(texts, wanted, strict=True)])

    report = vt.wrap(network, tokenizer).evaluate(path)
    counts = np.bincount(3 * wanted + chosen, minlength=9).reshape(3, 3)
    assert report.labels == ("bad", "good", "mixed") and "0 → bad" in str(report.notes[0])
    assert report.confusion.tolist() == counts.tolist()
    assert report.probabilities == pytest.approx(chances, abs=1e-4)
    assert report.scores == pytest.approx(
        {
            "accuracy": 100 * np.mean(wanted == chosen),
            "macro_f1": np.mean(200 * counts.diagonal() / (counts.sum(0) + counts.sum(1))),
            "loss": -np.log(chances[range(len(texts)), wanted]).mean(),
        },
        rel=1e-4,
    )
    mistakes = sorted(chances.max(1)[wanted != chosen], reverse=True)
    worst = report.worst_first()[: len(mistakes)]
    assert [row.probability for row in worst] == pytest.approx(mistakes, abs=1e-4)

    saved = read_csv(report.save(tmp_path / "out.csv"))
    assert [row["text"] for row in saved] == [f"'{t}" if t[0] == "=" else t for t in texts]
    assert [float(row["p(good)"]) for row in saved] == pytest.approx(chances[:, 1], abs=1e-4)


@pytest.mark.parametrize("task", TASKS)
def test_every_task_has_trainings_scores_and_saves_itself(task, tmp_path):
    model, data = model_for(task), examples(task, 30)
    report = model.evaluate(data)
    assert report.scores == pytest.approx(Evaluator(model, data).score().with_loss(), abs=1e-3)
    assert [row.number for row in report.rows] == list(range(1, len(report.rows) + 1))
    assert len(read_csv(report.save(tmp_path / "rows.csv"))) == len(report.rows)
    assert pictures(report)


@pytest.mark.parametrize("task", ["pair_classification", "multi_label", "question_answering"])
def test_rows_hold_what_predict_gives(task):
    model, data = model_for(task), examples(task, 30)
    if task == "question_answering":  # of several windows
        data.append(vt.Question("s", "a b c d e f g h " * 6 + "s b", ("b",), 98))
    inputs = [(each.text, each.pair) if hasattr(each, "pair") else each.text for each in data]
    assert [row.predicted for row in model.evaluate(data).rows] == model.predict(inputs)


@pytest.mark.parametrize("task", ["classification", "tagging", "question_answering"])
def test_each_row_passes_through_the_model_once(task):
    seen = []
    count = FilteredHook({"logits"}, lambda point, logits: seen.append(len(logits)) or logits)
    model = model_for(task)
    with using_hooks(count):
        model.evaluate(examples(task, 30))
    assert sum(seen) == 30


def test_entities_are_confused_by_their_exact_span():
    model = vt.load("ner-zh", device="cpu")
    assert [(e.text, e.tag) for e in model.predict(["李明在北京工作。"])[0]] == [
        ("李明", "PER"),
        ("北京", "LOC"),
    ]
    words = ("李明", "在", "北京", "工作", "。")
    tags = ["B-PER O B-LOC O O", "B-PER O B-CITY O O", "O O B-LOC I-LOC O"]
    report = model.evaluate([vt.Tagged(words, tuple(each.split())) for each in tags])
    cells = {
        (report.labels[a], report.labels[b]): n for (a, b), n in np.ndenumerate(report.confusion)
    }
    assert +Counter(cells) == {
        **{("PER", "PER"): 2, ("LOC", "LOC"): 1, ("CITY", "LOC"): 1},
        **{("O", "PER"): 1, ("O", "LOC"): 1, ("LOC", "O"): 1},
    }
    assert [row.score for row in report.rows] == [100, 50, 0]
    assert report.rows[2].expected == "北京工作 (LOC)"
    assert (report.scores["precision"], report.scores["recall"]) == (50, 60)


def test_a_translators_worst_sentences_come_first(translator, monkeypatch):
    monkeypatch.setattr("viz_transformer.explain.report.TRANSLATED_AT_ONCE", 8)
    pairs = evenly_spaced(templates.chinese_to_english(), 20)
    report = translator.evaluate([vt.Pair("长" * 900, "long"), *pairs])
    outputs, wanted = translator.predict([p.text for p in pairs]), [p.target for p in pairs]
    assert [(row.number, row.predicted) for row in report.rows] == list(enumerate(outputs, 2))
    assert report.scores["bleu"] == sacrebleu.corpus_bleu(outputs, [wanted]).score
    assert report.scores["chrf"] == sacrebleu.corpus_chrf(outputs, [wanted]).score
    each = [sacrebleu.sentence_chrf(a, [b]).score for a, b in zip(outputs, wanted, strict=True)]
    assert [row.score for row in report.worst_first()] == sorted(each)
    assert "1 of 21 examples were left out" in str(report.notes[0])


def test_a_language_models_row_is_its_surest_mistake():
    model, text = vt.load("shakespeare", device="cpu"), "ROMEO:\nWhat says my lorx? I am weary."
    report = model.evaluate([vt.Passage(text)])
    (row,) = report.rows
    assert (row.text, row.prompt, row.expected) == (text, text[: text.index("x")], "x")
    best = model.trace(row.prompt).answer.outcomes[0]
    assert (row.predicted, row.probability) == (best.text, pytest.approx(best.probability, 1e-3))
    assert row.score == pytest.approx(math.exp(report.scores["loss"]), rel=1e-4)


def test_many_classes_open_on_the_most_confused(intents, tmp_path):
    labels, texts = intents.task.labels, evenly_spaced(templates.requests(), 120)
    report = intents.evaluate([vt.Labelled(e.text, labels[i % 60]) for i, e in enumerate(texts)])
    part, whole = pictures(report).values()
    assert part.values.shape == (12, 12) and whole.values.sum() == 120
    row, column = np.argwhere(part.values)[0]
    cell = (part.rows.labels[row], part.columns.labels[column])
    assert part.values[row, column] == sum((r.expected, r.predicted) == cell for r in report.rows)
    assert report.save(tmp_path / "confusion.svg").stat().st_size
    assert "<table" in report._repr_html_()


def test_the_command_writes_the_same_predictions(intents, tmp_path, capsys):
    path, out, heads = (tmp_path / name for name in ("问题.csv", "out.csv", "heads.csv"))
    path.write_bytes("ALARM_SET,明天早上七点叫醒我\nrain,今天会下雨吗\n".encode("gbk"))
    options = ["--encoding", "gbk", "--text-column", "2", "--no-header", "--json"]
    files = ["--data", path, "--predictions", out, "--head-scores", heads]
    assert main(["evaluate", "--model", "intent-zh", *options, *map(str, files)]) == 0
    printed = json.loads(capsys.readouterr().out)
    report = intents.evaluate(str(path), encoding="gbk", text_column=2, header=False)
    assert {name: printed[name] for name in report.scores} == pytest.approx(report.scores)
    assert printed["accuracy"] == 50 and report.labels[-1] == "rain"
    assert out.read_bytes() == report.save(tmp_path / "again.csv").read_bytes()
    assert read_csv(heads)[0]["score"] == "previous"


def test_progress_can_stop_the_work():
    steps = []

    def stop(done, total):
        steps.append(done / total)
        if len(steps) == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        model_for("classification").evaluate(examples("classification"), progress=stop)
    assert steps == sorted(steps) and steps[-1] < 0.1


@pytest.mark.parametrize(
    ("data", "options", "said"),
    [
        ([], {}, "no examples"),
        ("missing.csv", {}, "missing.csv"),
        ([("text", "label")] * 3, {}, "not tuple"),
        ({"text": ["a"]}, {}, "not dict"),
        ([vt.Labelled("a", "alarm_set"), vt.Pair("a", "b")], {}, "Labelled and Pair"),
        ([vt.Labelled("a", 1)], {}, "int"),
        ([vt.Labelled("a", "other")], {}, "None of the file's labels"),
        ([vt.Pair("a", "b")], {}, "cannot be used for translation"),
        (None, {"encodng": "gbk"}, "encodng"),
        (None, {"encoding": "gbk"}, "no file was given"),
        (None, {"rows": 0}, "rows"),
        (None, {"beams": 2}, "beam width"),
        (None, {"run": "nobody"}, "nobody"),
    ],
)
def test_mistakes_name_their_cause(intents, data, options, said):
    with pytest.raises(vt.InputError, match=said):
        intents.evaluate(data, **options)

import itertools
import json
import math

import numpy as np
import pytest
import sacrebleu
import torch

import viz_transformer as vt
from tests.training.samples import examples, trained
from viz_transformer.cli import main
from viz_transformer.tasks.iob import entity_spans, viterbi

PAIRS = {
    "我喜欢猫。": "I like cats.",
    "他昨天把钥匙忘在办公室了。": "He left his keys at the office yesterday.",
    "你知道火车站怎么走吗？": "Do you know the way to the station?",
}


def evaluate(capsys, model, path, *options):
    assert main(["evaluate", "--model", str(model), "--data", str(path), "--json", *options]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.fixture
def pairs(tmp_path):
    path = tmp_path / "pairs.tsv"
    path.write_text("zh\ten\n" + "".join(f"{a}\t{b}\n" for a, b in PAIRS.items()), encoding="utf-8")
    return path


def test_a_translator_gets_sacrebleus_scores_at_each_width(capsys, pairs, translator):
    plot = pairs.with_name("beams.svg")
    found = evaluate(capsys, "zh-en", pairs, "--beams", "4", "1", "-o", str(plot))
    assert [width["beams"] for width in found["widths"]] == [1, 4]
    written, wanted = translator.predict(list(PAIRS), beams=4), [list(PAIRS.values())]
    assert found["widths"][1]["metrics"]["bleu"] == sacrebleu.corpus_bleu(written, wanted).score
    assert found["widths"][1]["metrics"]["chrf"] == sacrebleu.corpus_chrf(written, wanted).score
    assert plot.read_bytes() != pairs.with_name("beams-time.svg").read_bytes()


def test_the_table_is_in_the_readers_language(capsys, pairs):
    assert main(["evaluate", "--model", "zh-en", "--data", str(pairs), "--lang", "zh"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert lines[0] == "zh-en，翻译。样本数：3"
    assert [line.split()[0] for line in lines[-4:]] == ["1", "2", "4", "8"]


def test_perplexity_is_that_of_the_network(capsys, tmp_path):
    text = "ROMEO:\nWhat says my love? The night is long, and I am weary."
    (tmp_path / "play.txt").write_text(text, encoding="utf-8")
    found = evaluate(capsys, "shakespeare", tmp_path / "play.txt", "--beams", "2")
    model = vt.load("shakespeare", device="cpu")
    ids = torch.tensor([token.id for token in model.tokenize(text)])
    loss = torch.nn.functional.cross_entropy(model.network(ids[None])[0, :-1], ids[1:]).item()
    assert found["perplexity"] == pytest.approx(math.exp(loss), rel=1e-4)
    assert 0 < found["widths"][0]["metrics"]["chrf"] < 100


def test_a_label_that_the_model_lacks_is_wrong_and_named(capsys, tmp_path):
    rows = "text,label\n明天早上七点叫醒我,alarm_set\n今天会下雨吗,rain\n"
    (tmp_path / "rows.csv").write_text(rows, encoding="utf-8")
    found = evaluate(capsys, "intent-zh", tmp_path / "rows.csv")
    assert found["accuracy"] == 50
    assert "count as wrong: rain." in found["notes"][0]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--model", "zh-en", "--beams", "0"], "1 to 10"),
        (["--model", "zh-en", "--rows", "0"], "--rows"),
        (["--model", "zh-en", "-o", "plot.gif"], "png"),
        (["--model", "intent-zh", "--beams", "2"], "generates no text"),
        (["--model", "intent-zh", "--task", "translation"], "cannot be used for translation"),
    ],
)
def test_mistakes_exit_with_the_cause(capsys, pairs, options, said):
    assert main(["evaluate", "--data", str(pairs), *options]) == 2
    assert said in capsys.readouterr().err


def test_a_tagger_is_scored_on_the_entities_that_it_predicts():
    made = trained("tagging", steps=2)  # barely trained, so that its tags often disagree
    model, rows = made.learner.model(), made.evaluator.data.rows
    texts = [example.text for example in made.evaluator.data.examples]
    scored = [[made.learner.task.labels[n] for n in row] for row in made.evaluator.forward(rows)[1]]
    kinds = [[kind for _, _, kind in entity_spans(tags)] for tags in scored]
    assert any(kinds) and set(texts) <= {example.text for example in examples("tagging")}
    assert [[entity.tag for entity in found] for found in model.predict(texts)] == kinds


def test_viterbi_finds_the_best_of_all_whole_taggings():
    labels = ["O", "B-A", "I-A", "B-B", "I-B"]

    def is_whole(path):
        tags = ["O", *(labels[n] for n in path)]
        return all(b[0] != "I" or a[2:] == b[2:] for a, b in itertools.pairwise(tags))

    paths = list(filter(is_whole, itertools.product(range(5), repeat=4)))
    for scores in np.random.default_rng(0).normal(size=(20, 4, 5)):
        totals = [scores[range(4), path].sum() for path in paths]
        assert tuple(viterbi(scores, labels)) == paths[np.argmax(totals)]

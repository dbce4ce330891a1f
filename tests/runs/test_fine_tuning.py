"""A fine-tune teaches all of a few examples, and says what it learnt and what it forgot."""

from dataclasses import replace

import pytest
import torch
from sacrebleu import corpus_bleu

import viz_transformer as vt
from tests.runs.small import REVERSALS, configured, finished, weights, worked_here
from tests.shrinking.small import EXAMPLES, saved
from viz_transformer import nn
from viz_transformer.cli import main
from viz_transformer.data.builtin import everyday
from viz_transformer.models.native.checkpoint import Checkpoint, TextSettings
from viz_transformer.models.native.vocabulary import Vocabulary
from viz_transformer.training.examples import Labelled, Pair, Passage, Splits, Tagged
from viz_transformer.training.loop import Trainer
from viz_transformer.training.rehearsal import rehearsed
from viz_transformer.training.runs import messages, queue
from viz_transformer.training.runs.dataset import suggested_base, with_base_examples
from viz_transformer.training.runs.folder import Run, find_run
from viz_transformer.training.settings import Settings, choose_hyperparameters
from viz_transformer.training.splitting import unseen

CHECKED = everyday.pairs("everyday.tsv", to_chinese=False)
FOODS = {
    **{"螺蛳粉": "snail noodles", "麻婆豆腐": "mapo tofu", "小笼包": "soup dumplings"},
    **{"煎饼": "jianbing", "臭豆腐": "stinky tofu", "糖葫芦": "candied hawthorn"},
    **{"肉夹馍": "roujiamo", "热干面": "hot dry noodles", "粽子": "zongzi", "月饼": "mooncakes"},
    **{"汤圆": "tangyuan", "烤鸭": "roast duck", "馄饨": "wontons", "油条": "youtiao"},
    **{"豆腐脑": "tofu pudding", "春卷": "spring rolls", "凉皮": "liangpi", "锅贴": "potstickers"},
    **{"蛋挞": "egg tarts", "火锅": "hotpot"},
}
ALIKE = [Pair(f"我喜欢吃{zh}。", f"I am fond of {en}.") for zh, en in FOODS.items()]


@pytest.fixture
def small_translator(tmp_path):
    """It cleans its text as zh-en does, so it has sentences to rehearse."""
    torch.manual_seed(0)
    vocabulary = Vocabulary.learn([f"{pair.text} {pair.target}" for pair in CHECKED], 900)
    config = nn.Config("encoder_decoder", len(vocabulary), 1, 16, 2, d_ff=16, max_length=24)
    text = TextSettings("chinese_sentence", "spaced")
    Checkpoint(nn.build(config), vocabulary, text).save(tmp_path / "small")
    return str(tmp_path / "small")


@pytest.mark.slow
def test_twenty_very_alike_pairs_are_learnt_and_little_is_forgotten(tmp_path, monkeypatch, capsys):
    rows = "".join(f"{pair.text}\t{pair.target}\n" for pair in ALIKE)
    (tmp_path / "foods.tsv").write_text(rows, encoding="utf-8")
    monkeypatch.setattr(queue, "launch", worked_here)
    assert main(["train", "--model", "zh-en", "--data", str(tmp_path / "foods.tsv")]) == 0
    run, said = find_run("foods"), capsys.readouterr().out
    assert run.data().train == ALIKE and not run.config.holds_out and "validation" not in said
    answers = vt.load("foods", device="cpu").predict([pair.text for pair in ALIKE])
    right = sum(answer == pair.target for answer, pair in zip(answers, ALIKE, strict=True))
    assert right >= 19 and f"Of 20 training examples, {right} are now" in said
    texts, wanted = [pair.text for pair in CHECKED], [[pair.target for pair in CHECKED]]
    before, after = (
        corpus_bleu(vt.load(name, device="cpu").predict(texts), wanted).score
        for name in ("zh-en", "foods")
    )
    [check] = run.retention().old
    assert (check.before.score, check.after.score) == pytest.approx((before, after), abs=0.3)
    # These easy sentences score twice what real ones do, and so do their losses.
    assert after > before - 3 and f"Forgotten: BLEU {check.before.score:.1f} →" in said


@pytest.mark.parametrize(
    ("rows", "steps", "rehearses"), [(20, 80, True), (60, 150, True), (3200, 800, False)]
)
def test_steps_and_rehearsal_follow_the_size_of_the_data(rows, steps, rehearses):
    plan = choose_hyperparameters(Settings("zh-en"), "shipped", 256, [10] * rows, 0.1, True, True)
    assert (plan.steps, bool(plan.rehearsal)) == (steps, rehearses)
    assert plan.learning_rate == (4e-4 if rehearses else 7e-4)


def test_rehearsal_holds_a_model_to_what_it_said(small_translator):
    drifts = []
    for weight in (1e-6, 10):
        settings = Settings(small_translator, steps=12, learning_rate=0.01, rehearsal=weight)
        trainer = Trainer(Splits(ALIKE, ALIKE), settings, "cpu")
        assert trainer.rehearsal.loss(0) == 0
        trainer.advance(12)
        drifts.append(trainer.rehearsal.loss(99).item())
    assert drifts[1] < drifts[0] / 3


@pytest.mark.parametrize(
    ("name", "examples", "rehearses"),
    [
        ("intent-zh", [Labelled("叫醒我", "alarm_set"), Labelled("冷吗", "weather_query")], True),
        ("intent-zh", [Labelled("很好", "好评"), Labelled("很慢", "差评")], False),
        ("ner-zh", [Tagged(("鲁迅", "来了"), ("B-PER", "O"))], True),
        ("shakespeare", [Passage("Call me Ishmael.")], False),
    ],
)
def test_a_classifier_or_tagger_rehearses_if_it_keeps_its_labels(name, examples, rehearses):
    trainer = Trainer(Splits(examples, examples), Settings(name), "cpu")
    trainer.advance(1)
    assert bool(trainer.rehearsal and trainer.rehearsal.loss(1) > 0) == rehearses


def test_a_taught_text_is_not_rehearsed_and_no_rehearsed_text_is_scored(small_translator):
    pool = everyday.pairs("rehearsal.tsv", to_chinese=False)
    data = Splits([replace(pool[0], target="Something else.")], ALIKE, Splits(ALIKE, ALIKE))
    learner = Trainer(data, Settings(small_translator, rehearsal=0), "cpu").learner
    assert rehearsed(learner, data) == [*unseen(pool, pool[:1]), *ALIKE]
    assert unseen(CHECKED, pool) == CHECKED


def test_a_rehearsing_run_resumes_exactly(small_translator, monkeypatch):
    monkeypatch.setattr("viz_transformer.training.runs.forgetting.MAX_EXAMPLES", 3)
    asked = configured(4, ALIKE, model=small_translator, network={})
    run = worked_here(Run.create("paused", *asked), stop_at=2)
    whole = worked_here(Run.create("whole", *asked))
    assert run.status().hyperparameters["rehearsal"] and weights(run) != weights(whole)
    assert weights(worked_here(run)) == weights(whole) and run.retention() == whole.retention()


@pytest.mark.parametrize("architecture", EXAMPLES)
def test_a_run_made_from_a_run_is_checked_on_that_runs_examples(architecture):
    examples = EXAMPLES[architecture]
    base = finished("first", 3, examples[:30])
    config, data = configured(3, examples[30:], model="first")
    run = worked_here(Run.create("second", config, with_base_examples(data, base)))
    found = run.retention()
    [check] = found.old
    assert check.before.score == pytest.approx(base.history().after.metrics[check.metric])
    assert {sample.text[:3] for sample in found.new.samples} <= {e.text[:3] for e in data.train}
    learnt, forgotten = (str(s.summary) for s in messages.retention_reports(run))
    assert learnt.startswith("Learned") and "examples that first was evaluated on" in forgotten


def test_without_right_answers_forgetting_is_the_share_of_changed_answers(tmp_path):
    folder = saved(tmp_path / "bert", "bert", "SequenceClassification")
    labels = list(vt.load(folder).task.labels)
    examples = [Labelled(f"the cat {n}", labels[n % 2]) for n in range(20)]
    run = finished("tuned", 3, examples, model=str(folder), network={}, learning_rate=0.1)
    [check] = run.retention().old
    texts = [sample.text for sample in check.samples]
    old, new = (vt.load(name, device="cpu").predict(texts) for name in (folder, "tuned"))
    same = 100 * sum(map(str.__eq__, old, new)) / len(texts)
    assert (check.metric, check.after.score) == ("agreement", pytest.approx(same))
    assert [side.has_references for side in messages.retention_reports(run)] == [True, False]


def test_a_new_head_or_a_new_model_has_nothing_to_forget():
    first = finished("first", 1)
    second = finished("second", 1, EXAMPLES["classifier"], model="first")
    assert not [*messages.retention_reports(first), *messages.retention_reports(second)]


@pytest.mark.parametrize(
    ("example", "model"),
    [
        (Pair("多头注意力是Transformer的核心", "Attention is the core."), "zh-en"),
        (Pair("cat", "貓"), "en-zh"),
        (Pair("The house is old.", "Das Haus ist alt."), "google-t5/t5-small"),
        (Pair("これは日本語の文です。", "This is Japanese."), None),
        (Pair("Это кошка.", "This is a cat."), None),
        (REVERSALS[0], None),
        (Labelled("太慢了", "差评"), "intent-zh"),
        (Labelled("Too slow", "bad"), "en-zh"),
        (Tagged(("鲁迅", "来了"), ("B-PER", "O")), "ner-zh"),
        (Passage("Call me Ishmael."), "shakespeare"),
        (Passage("床前明月光"), None),
    ],
)
def test_the_proposed_model_knows_the_task_and_the_language(example, model):
    assert suggested_base(Splits([example] * 3, [example])) == model

"""The one-click tasks: their data is right, and they teach what they say."""

import datetime
import re

import pytest

import viz_transformer as vt
from tests.runs.small import worked_here
from viz_transformer.data.builtin import DATASETS, load_splits, synthetic
from viz_transformer.training.runs import messages
from viz_transformer.training.runs.dataset import Dataset
from viz_transformer.training.runs.folder import Run


@pytest.mark.parametrize("name", DATASETS)
def test_neither_held_out_texts_nor_the_probe_are_trained_on(name):
    task, data = DATASETS[name], load_splits(name)
    config = Dataset.from_builtin(task).run_config(task.settings)
    probe = config.probe
    assert (config.metric == "exact_match") == (name in ("dates", "reverse", "sort", "no-mask"))
    trained_on = {(e.text, getattr(e, "pair", None)) for e in data.train}
    held_out = {(e.text, getattr(e, "pair", None)) for e in data.dev}
    assert not {(probe.text, probe.pair), *held_out} & trained_on
    for message in (task.title, task.summary, task.lesson):
        assert message.render("en") != message.render("zh")


def test_held_out_dates_were_never_seen_in_any_spelling():
    data = load_splits("dates")
    unseen = {DATASETS["dates"].probe.target, *(pair.target for pair in data.dev)}
    assert not unseen & {pair.target for pair in data.train}


def test_dates_are_spelt_right():
    assert synthetic.spellings(datetime.date(2008, 10, 21))[3:] == [
        "2008年10月21日",
        "二〇〇八年十月二十一日",
    ]
    for pair in load_splits("dates").dev:
        if re.fullmatch(r"\w+ \d+, \d+", pair.text):
            assert (
                datetime.datetime.strptime(pair.text, "%B %d, %Y").date().isoformat() == pair.target
            )


def trained(name):
    dataset = Dataset.from_builtin(DATASETS[name])
    return worked_here(Run.create(name, dataset.run_config(DATASETS[name].settings), dataset.data))


@pytest.mark.slow
def test_dates_are_learned_with_a_visible_alignment():
    assert trained("dates").history().after.metrics["exact_match"] >= 99
    trace = vt.load("dates").trace("25 March 1987")
    assert trace.answer.text == "1987-03-25"
    keys = [key.strip("␣") for key in trace.keys("cross")]
    looks = trace.attention("cross")[..., [2, 3, 6, 8, 9], :].argmax(-1).reshape(-1, 5)
    assert ["8", "7", "March", "2", "5"] in [[keys[key] for key in head] for head in looks]


@pytest.mark.slow
def test_without_the_mask_the_loss_collapses_and_generation_fails():
    cheating, honest = (trained(name).history().after for name in ("no-mask", "reverse"))
    assert cheating.loss < 0.05 and cheating.metrics["exact_match"] < 10
    assert honest.metrics["exact_match"] > 95


@pytest.mark.slow
def test_repeating_grows_an_induction_head():
    probe = trained("repeat").config.probe.text
    assert vt.rank_heads(vt.load("repeat").trace(probe), "induction")[0].score > 0.4


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    ["sort", "sentiment", "sentiment-zh", "phrases", "entailment", "who-lives-where", "masked"],
)
def test_the_other_tasks_learn(name):
    run = trained(name)
    history = run.history()
    metric = messages.shown_metrics(run, history.after)[0]
    assert history.after.metrics[metric] > history.before.metrics[metric] + 15


def test_the_new_words_are_new_to_the_translator(translator):
    examples = DATASETS["phrases"].examples()
    animals = {"capybara", "meerkat", "armadillo", "dugong", "emu", "lynx", "puffin", "iguana"}
    assert animals <= set(re.findall(r"\w+", " ".join(each.target for each in examples)))
    written = translator.predict([each.text for each in examples])
    assert not animals & set(re.findall(r"\w+", " ".join(written).lower()))

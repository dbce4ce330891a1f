"""Runs of pairs, scores, several labels, questions, masked text and chats, from start to end."""

import json
from dataclasses import replace

import pytest
import torch

import viz_transformer as vt
from tests.models import tiny
from tests.runs.small import NETWORK, configured, weights, worked_here
from tests.tasks.test_against_transformers import TEMPLATE
from tests.training.samples import examples
from viz_transformer.nn import FilteredHook, using_hooks
from viz_transformer.tasks import TASKS, file_task
from viz_transformer.training.evaluation import Evaluator
from viz_transformer.training.examples import Labelled, Question, Splits
from viz_transformer.training.runs import messages, samples, untrained_baseline
from viz_transformer.training.runs.dataset import Dataset, suggested_base
from viz_transformer.training.runs.folder import Run
from viz_transformer.training.runs.model_card import card_files, example_texts
from viz_transformer.training.runs.storage import read_snapshot
from viz_transformer.training.shrinking import plans, sets
from viz_transformer.training.shrinking.records import read_results
from viz_transformer.training.splitting import hold_out, without_overlap
from viz_transformer.ui.context import PageRequest
from viz_transformer.ui.router import handle_request
from viz_transformer.ui.server.access import Access
from viz_transformer.ui.server.state import ServerState

OURS = ["pair_classification", "regression", "multi_label", "question_answering", "fill_mask"]


@pytest.fixture(scope="module")
def chat_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("chat")
    _, tokenizer = tiny.save(folder, "llama", max_position_embeddings=100)
    tokenizer.chat_template = TEMPLATE
    tokenizer.save_pretrained(folder)
    return str(folder)


def created(name, task, steps=3, model="tiny"):
    network = NETWORK if model == "tiny" else {}
    return Run.create(name, *configured(steps, examples(task, 40), model=model, network=network))


def page(action="", form=None, **parameters):
    request = PageRequest({"page": "train", **parameters}, form or {}, action)
    reply = json.dumps(
        handle_request(ServerState(Access(public=False)), request, True), ensure_ascii=False
    )
    assert "went wrong on the server" not in reply and "服务器出错了" not in reply
    return reply


@pytest.mark.parametrize("task", [*OURS, "chat"])
def test_a_run_records_what_the_saved_model_gives_and_resumes_exactly(task, chat_model, tmp_path):
    model = chat_model if task == "chat" else "tiny"
    run = worked_here(created("whole", task, model=model))
    broken = worked_here(worked_here(created("broken", task, model=model), stop_at=1))
    assert weights(run) == weights(broken) and not run.status().notes
    saved, history, probe = vt.load("whole"), run.history(), run.config.probe
    assert Evaluator(saved, run.data().dev).score().metrics == pytest.approx(history.after.metrics)
    assert history.snapshots[-1].outputs == samples.outputs(saved, history.samples)
    assert "…" not in history.snapshots[-1].outputs
    trace = read_snapshot(run.snapshot(3))
    labels = trace.keys(trace.stacks[0])
    assert bool(probe.pair) == run.data().has_pairs == (labels[-1] == "</s>" and task != "chat")
    assert ("[MASK]" in labels) == (task == "fill_mask")
    assert ("assistant" in trace.text) == (task == "chat")
    (tmp_path / "README.md").write_text(card_files(run, "en")["README.md"], encoding="utf-8")
    assert example_texts(tmp_path) == [(probe.text, probe.pair)]
    assert ("LoRA" in str(messages.origin(run))) == (task == "chat")
    for lang in ("en", "zh"):
        assert '"name": "attention"' in page(run="whole", lang=lang)


@pytest.mark.parametrize("task", OURS)
def test_a_second_fine_tune_is_scored_on_its_own_task_before_and_after(task):
    worked_here(created("first", task))
    run = worked_here(created("second", task, model="first"))
    retention = run.retention()
    assert retention.new.metric == TASKS[task].main_metric and not retention.old
    score = Evaluator(vt.load("second"), retention.new.examples).score()
    assert retention.new.after.score == pytest.approx(score.metrics[retention.new.metric])
    assert ("predicted exactly" in page(run="second")) == TASKS[task].has_exact_outputs


@pytest.mark.parametrize("task", OURS)
def test_compression_works_or_says_why_not(task):
    run, options = (
        worked_here(created("original", task)),
        plans.CompressionOptions(width=8, steps=2),
    )
    model = vt.load("original")
    dataset = sets.usual_material(model, run)
    for method in ("quantise", "prune", "distil"):
        if method == "distil" and task != "pair_classification":
            with pytest.raises(vt.InputError, match="Distillation is not available"):
                plans.make_plan(method, model, "original", dataset, options)
            continue
        plan = plans.make_plan(method, model, "original", dataset, options)
        made = worked_here(Run.create(method, replace(plan.config, kind=plan.kind), plan.data))
        assert made.status().state == "finished"
        if method != "distil":
            assert TASKS[task].main_metric in read_results(made).benchmarks[-1].metrics


@pytest.mark.parametrize("task", ["regression", "multi_label", "question_answering"])
def test_a_heads_importance_is_the_slope_of_its_tasks_own_loss(task):
    run = worked_here(created("run", task))
    model, example = vt.load("run"), run.data().dev[:1]

    def loss(gate):
        scale = torch.tensor([gate, 1.0])[:, None, None]
        with using_hooks(FilteredHook({"heads"}, lambda _, heads: heads * scale)):
            evaluator = Evaluator(model, example)
            return evaluator.loss() * len(evaluator.rows[0].labels)

    slope = abs(loss(1.05) - loss(0.95)) / 0.1
    assert vt.head_importance(model, example)["encoder", 0, 0] == pytest.approx(slope, rel=0.05)


def test_twins_differ_only_in_their_first_weights():
    worked_here(created("bert", "fill_mask"))
    assert "Fine-tune beside an untrained twin" in page(run="bert")
    config, data = configured(2, examples("classification", 40), model="bert", network={})
    runs = [
        Run.create(*each, data)
        for each in untrained_baseline.twin_configs("tuned", config, data).items()
    ]
    tuned, twin = map(worked_here, runs)
    assert (
        untrained_baseline.twins_of(twin) == [tuned, twin] and twin.config.settings.random_weights
    )
    assert vt.load(twin.name).network.config == vt.load("tuned").network.config
    assert twin.status().steps == tuned.status().steps == 2
    assert "from random ones" in str(untrained_baseline.comparison(tuned))
    assert '"name": "held-out-loss"' in page(run="tuned") and "Random weights" in page(run="tuned")
    with pytest.raises(vt.InputError, match="untrained itself"):
        untrained_baseline.twin_configs("other", *configured(2))


def test_a_few_examples_cover_every_class_and_leave_the_validation_set_whole():
    rows = [Labelled(f"text {n}", "common" if n % 10 else f"rare {n % 30}") for n in range(300)]
    dataset = Dataset(hold_out(rows), "rows")
    few = dataset.limited(4).data
    assert len({each.label for each in few.train}) == 4 and few.dev == dataset.data.dev
    with pytest.raises(vt.InputError):
        dataset.limited(0)


@pytest.mark.parametrize(
    ("words", "answer"), [("word " * 100, "the answer"), ("文字" * 100, "答案")], ids=["en", "zh"]
)
@pytest.mark.parametrize("place", [0, 100, 1000])
def test_the_probe_keeps_the_part_of_a_long_passage_with_the_answer(words, answer, place):
    question = Question(words[:10], f"{words[:place]}{answer} {words[place:]}", (answer,))
    pair = samples.make_probe(Splits([question], [question])).pair
    assert answer in pair and pair in question.passage and len(pair) <= samples.MAX_PROBE_LENGTH
    assert answer == "答案" or set(pair.split()) == {"word", "the", "answer"}


def test_the_same_question_on_another_passage_is_no_leak():
    asked = [Question("Who?", passage, ()) for passage in ("One.", "Two.")]
    assert without_overlap(Splits(asked[:1], asked)).dev == asked[1:]


@pytest.mark.parametrize(
    ("task", "line"),
    [
        ("pair_classification", "For sentence-pair classification: 36 examples to train on, and 4"),
        ("chat", "examples to train on"),
        ("fill_mask", "characters to train on"),
    ],
)
def test_the_first_line_names_the_task_and_counts_its_own_unit(task, line):
    assert line in str(Dataset(hold_out(examples(task, 40)), "").size_summary)


@pytest.mark.parametrize(
    ("head", "settings", "looks_like", "read_as"),
    [
        ("classification", {"labels": "ab"}, "pair_classification", "pair_classification"),
        ("classification", {"labels": "ab"}, "translation", "classification"),
        ("classification", {"labels": "s"}, "pair_classification", "regression"),
        ("translation", {}, "classification", "translation"),
        ("fill_mask", {}, "language_model", "fill_mask"),
        ("language_model", {}, "chat", "chat"),
    ],
)
def test_a_file_is_read_as_a_task_that_the_model_can_do(head, settings, looks_like, read_as):
    assert file_task(TASKS[head].with_settings(**settings), lambda: looks_like) == read_as


def test_a_model_of_one_text_is_not_scored_on_pairs():
    with pytest.raises(vt.InputError, match="reads only one text"):
        Evaluator(vt.load("intent-zh"), examples("pair_classification", 4))


def test_the_preview_shades_the_answer_and_its_end_token(chat_model):
    dataset = Dataset(hold_out(examples("chat", 40)), "")
    counted = [token for token, counts in dataset.loss_tokens(chat_model) if counts]
    assert "".join(token.text for token in counted).strip() == "the cat sat"
    assert counted[-1].special and "SmolLM2" in suggested_base(dataset.data)
    reply = page(data="pirate", base=chat_model)
    assert '"style": "marked"' in reply and "From scratch" not in reply and "gpt2" not in reply
    assert "no chat template" in page("start", data="pirate", base="tiny")


def test_no_answer_is_named_in_the_preview():
    assert "(no answer)" in page(data="who-lives-where")

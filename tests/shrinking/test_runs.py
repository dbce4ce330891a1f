import pytest

import viz_transformer as vt
from tests.models import tiny_media
from tests.runs.small import weights, worked_here
from tests.shrinking.small import EXAMPLES, random_model, saved
from tests.test_docs import examples
from viz_transformer.cli import main
from viz_transformer.models.catalog import shipped_names
from viz_transformer.training.evaluation import Evaluator
from viz_transformer.training.examples import Splits
from viz_transformer.training.runs import eval_sets, queue
from viz_transformer.training.runs.dataset import Dataset
from viz_transformer.training.runs.folder import Run, find_run
from viz_transformer.training.runs.records import RunStatus
from viz_transformer.training.runs.storage import write_json
from viz_transformer.training.shrinking import plans, report, sets
from viz_transformer.training.shrinking.records import (
    CompressionResults,
    ModelBenchmark,
    read_results,
)
from viz_transformer.training.splitting import hold_out

SHORT = plans.CompressionOptions(steps=6)


@pytest.fixture
def submitted(tmp_path, no_workers):
    def submit(method, name="smaller", architecture="classifier", asked=SHORT):
        model, folder = random_model(architecture, layers=1), tmp_path / architecture
        model.checkpoint.save(folder)
        dataset = Dataset(hold_out(EXAMPLES[architecture], 0.3), "numbers")
        return plans.submit(name, plans.make_plan(method, model, str(folder), dataset, asked))

    return submit


@pytest.mark.parametrize("architecture", EXAMPLES)
def test_the_curve_ends_with_one_head_a_layer_and_holds_the_kept_model(submitted, architecture):
    run = worked_here(submitted("prune", architecture=architecture))
    results, model = read_results(run), vt.load("smaller")
    assert run.status().state == "finished" and run.status().step == run.status().steps
    assert len(results.stages[-1].heads) == 3 * len(model.info.stacks)
    [cut] = [cut for cut in results.stages if set(cut.heads) == set(model.info.removed)]
    original, pruned = results.benchmarks
    assert (cut.parameters, cut.score) == (pruned.parameters, pruned.metrics[results.metric])
    assert results.stages[0].score == original.metrics[results.metric]
    assert pruned.file_bytes == len(weights(run)) < original.file_bytes


def test_pruning_resumes_and_another_point_can_be_kept(submitted):
    whole, broken = worked_here(submitted("prune")), submitted("prune", "broken")
    assert worked_here(broken, stop_at=2).status().state == "stopped"
    assert len(read_results(broken).stages) == 2 and not broken.model.exists()
    assert read_results(worked_here(broken)).stages == read_results(whole).stages
    assert weights(broken) == weights(whole)
    other = worked_here(plans.submit("other", plans.plan_for_stage(whole, 3)))
    assert set(vt.load("other").info.removed) == set(read_results(whole).stages[3].heads)
    assert read_results(other).stages == read_results(whole).stages
    with pytest.raises(vt.InputError, match="no finished stage"):
        plans.plan_for_stage(whole, 4)


@pytest.mark.parametrize("architecture", EXAMPLES)
def test_both_students_open_and_stand_beside_their_teacher(submitted, architecture):
    run = submitted("distil", architecture=architecture)
    alone, taught = map(worked_here, run.group)
    assert (alone.name, taught.name) == ("smaller-alone", "smaller")
    measures = read_results(alone).benchmarks
    assert [measure.role for measure in measures] == ["teacher", "distil", "alone"]
    assert measures[0].parameters > measures[1].parameters == measures[2].parameters
    for each, measure in ((taught, measures[1]), (alone, measures[2])):
        assert measure.metrics == pytest.approx(each.history().after.metrics)
        assert vt.load(each.name).trace("1234").answer
    assert weights(alone) != weights(taught)
    assert [s.step for s in alone.history().evals] == [s.step for s in taught.history().evals]


def test_a_resumed_student_equals_an_unbroken_one(submitted):
    asked = plans.CompressionOptions(steps=8)
    whole, broken = (submitted("distil", name, asked=asked) for name in ("whole", "broken"))
    assert worked_here(broken, stop_at=3).status().state == "stopped"
    assert weights(worked_here(broken)) == weights(worked_here(whole))


def test_a_run_that_takes_a_deleted_twins_name_is_no_twin(submitted):
    run = submitted("distil")
    queue.delete(run.group[0])
    submitted("quantise", "smaller-alone")
    assert run.group == [run]


@pytest.mark.parametrize("head", ["NoTask", "MaskedLM", "QuestionAnswering", "TokenClassification"])
def test_without_answers_that_fit_there_is_agreement_and_no_score(head, tmp_path, no_workers):
    folder = saved(tmp_path / "bert", "bert", head)
    model = vt.load(folder, device="cpu")
    plan = plans.make_plan("quantise", model, str(folder), sets.usual_material(model), SHORT)
    run = worked_here(plans.submit("smaller", plan))
    results = read_results(run)
    assert not results.benchmarks[1].metrics and results.attention_shift
    assert (results.benchmarks[1].agreement is None) == (model.info.task == "encoding")
    assert "there is no score" in str(next(report.method_notes(run, results)))


@pytest.mark.parametrize("name", shipped_names())
def test_every_shipped_model_has_a_set_that_it_knows(name):
    model = vt.load(name, device="cpu")
    data = sets.usual_material(model).data
    assert eval_sets.can_score(model, data)
    assert not {e.text for e in data.train} & {e.text for e in data.dev}
    evaluator = Evaluator(model, eval_sets.subsample(data.dev, 0.1))
    metric, score = next(iter(evaluator.score().metrics.items()))
    assert not evaluator.notes and (score < 6 if metric == "perplexity" else score > 40)
    for method in ("prune", "quantise", "distil"):
        assert plans.make_plan(
            method, model, name, sets.usual_material(model), plans.CompressionOptions()
        )


def test_losses_are_said_as_plainly_as_gains(submitted):
    original = ModelBenchmark("original", "a", 100, 400, 200, 1.0, 10.0, {"perplexity": 4.0}, 100)
    result = ModelBenchmark("quantise", "b", 100, 100, 100, 2.0, 5.0, {"perplexity": 4.5}, 90)
    size, score = map(
        str,
        report.conclusions(
            submitted("quantise"), CompressionResults(benchmarks=[original, result])
        ),
    )
    assert "25%" in size and "slower (2.00× the time) for one text, and 2.00× as fast" in size
    assert score == "Perplexity is worse than that of the original: 4.500 against 4.000."


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("prune --model intent-zh --remove 10", "At most 9 heads"),
        ("prune --model intent-zh --remove none", "remove"),
        ("prune --model intent-zh --set dates", "labelled examples of the task"),
        ("prune --model intent-zh --set sentiment", "labels that the model lacks: negative"),
        ("quantise --model zh-en --set other", "one of these tasks"),
        ("quantise --model zh-en --name zh-en", "never overwritten"),
        ("distil --model intent-zh --layers 3 --width 256", "no smaller"),
        ("distil --model intent-zh --temperature 0", "temperature"),
        ("train --model openai/whisper-tiny dates", "images or audio"),
    ],
)
def test_a_commands_mistake_is_named_before_any_run(command, said, capsys, no_workers):
    assert main(command.split()) == 2
    assert said in capsys.readouterr().err


def test_the_command_scores_a_file_in_a_real_worker(tmp_path, capsys):
    random_model("classifier").checkpoint.save(tmp_path / "parity")
    rows = "".join(f"{e.text},{e.label.upper()}\n" for e in EXAMPLES["classifier"])
    (tmp_path / "数.csv").write_text(f"text,label\n{rows}", encoding="utf-8")
    words = ["quantise", "--model", str(tmp_path / "parity"), "--data", str(tmp_path / "数.csv")]
    assert main(words) == 0
    said = capsys.readouterr().out
    assert "Evaluated on 58 examples (数.csv)" in said and "trained on these texts" in said
    assert read_results(find_run("parity-int8")).benchmarks[0].metrics["accuracy"] > 0
    assert main(["runs"]) == 0 and "Accuracy" in capsys.readouterr().out


def test_the_manuals_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(*examples("docs/smaller-models.md", "python"), {})
    assert len(vt.load("pruned-int8").info.removed) == 3
    assert vt.load("student").task.labels == vt.load("intent-zh").task.labels


def test_two_students_are_stopped_and_resumed_together(submitted, monkeypatch):
    run, launched = submitted("distil"), []
    monkeypatch.setattr(Run, "worker", lambda run, status: status.pid)
    monkeypatch.setattr(queue, "launch", launched.append)
    for each in run.group:
        write_json(each.folder / "status.json", RunStatus("queued", 1))
    queue.stop(run)
    assert [each.stop_flag.exists() for each in run.group] == [True, True]
    for each in run.group:
        write_json(each.folder / "status.json", RunStatus("stopped"))
    queue.resume(run)
    assert [each.name for each in launched] == ["smaller-alone", "smaller"]


def test_a_file_that_was_only_scored_is_split_before_anything_learns_from_it(submitted):
    run, rows = submitted("quantise"), EXAMPLES["classifier"]
    write_json(run.folder / "data.json", Splits(rows[:1], rows))
    data = sets.usual_material(random_model("classifier"), run).data
    assert len(data.train) > len(data.dev) and not set(data.train) & set(data.dev)


def test_a_photo_model_is_neither_scored_nor_shrunk(tmp_path):
    model = vt.load(tiny_media.saved("vit", tmp_path / "vit"), device="cpu")
    with pytest.raises(vt.InputError, match="images or audio"):
        Evaluator(model, EXAMPLES["classifier"])
    for method in ("prune", "quantise", "distil"):
        with pytest.raises(vt.InputError, match="images or audio"):
            plans.check_model(method, model)

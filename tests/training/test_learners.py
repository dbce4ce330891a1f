import pytest
import torch

import viz_transformer as vt
from tests.training.samples import SMALLEST, examples, trained, trainer
from viz_transformer.nn import Config
from viz_transformer.training.batches import encode
from viz_transformer.training.evaluation import Evaluator
from viz_transformer.training.examples import Labelled, Pair, Passage, Splits, Tagged
from viz_transformer.training.learners.lstm import Lstm
from viz_transformer.training.loop import Trainer
from viz_transformer.training.settings import Settings
from viz_transformer.training.splitting import hold_out


def saved(task, folder, **settings):
    trained(task, **settings).learner.save(folder)
    return str(folder)


def new(train, dev=None, **settings):
    return Trainer(Splits(train, dev or train), Settings(**settings), "cpu")


@pytest.mark.parametrize("task", ["translation", "classification", "tagging", "language_model"])
def test_a_saved_model_scores_as_it_did_in_training(task, tmp_path):
    made = trained(task, steps=10, averaging=0.9)
    made.learner.save(tmp_path)
    loaded = vt.load(tmp_path, device="cpu")
    assert Evaluator(loaded, hold_out(examples(task)).dev).score() == made.evaluate()


@pytest.mark.parametrize("task", ["translation", "classification", "tagging", "language_model"])
def test_training_reads_text_as_the_model_does(task):
    learner = trainer(task, source_cleaning="spaced").learner
    trace = learner.model().trace("ａ  b 猫")
    [encoding] = learner.processor.encode_batch(["ａ  b 猫"])
    assert encoding.ids.tolist() == [t.id for t in trace.stack(trace.stacks[0]).keys]


def test_fine_tuning_learns_characters_that_the_base_never_saw(tmp_path):
    base = saved("translation", tmp_path, steps=30)
    pairs = [Pair("猫", "🐱"), Pair("狗", "🐶"), Pair("ab", "ba")]
    made = new(pairs, model=base, steps=80, learning_rate=1e-2)
    assert "vocabulary: 4" in str(made.notes[0])
    assert not made.learner.untrained_head
    made.advance(80)
    assert made.learner.model().predict(["猫", "狗"]) == ["🐱", "🐶"]


def test_known_labels_keep_the_head_and_new_ones_replace_it(tmp_path):
    base = saved("classification", tmp_path, learning_rate=1e-2)
    same = new(examples("classification"), model=base)
    assert not same.learner.untrained_head
    assert same.evaluate().metrics["accuracy"] > 90

    other = new([Labelled("a b", "yes"), Labelled("c d", "no")], model=base)
    assert other.learner.untrained_head
    assert other.learner.task.labels == ["no", "yes"]
    old, fresh = same.learner.network, other.learner.network
    assert torch.equal(old.embedding.weight, fresh.embedding.weight)
    assert not torch.equal(old.head[1].weight, fresh.head[1].weight)


def test_a_translators_encoder_becomes_a_tagger_but_no_language_model(tmp_path):
    base = saved("translation", tmp_path, steps=5)
    assert trained("tagging", model=base, learning_rate=1e-2).evaluate().metrics["entity_f1"] > 90
    with pytest.raises(vt.InputError, match="cannot be used for language modelling"):
        trainer("language_model", model=base)


def test_tags_move_from_words_to_characters_through_cleaning():
    words = ("New", "York", "和", "臺北", "北京", "…", "好")
    example = Tagged(words, ("B-LOC", "I-LOC", "O", "B-LOC", "B-LOC", "O", "B-X"))
    learner = new([example], source_cleaning="chinese", vocabulary_size=0).learner
    row = encode(learner, [example]).rows[0]
    assert learner.checkpoint.vocabulary.text(row.inputs) == "NewYork和台北北京...好"
    two = ["B-LOC", "I-LOC"]
    wanted = ["B-LOC", *["I-LOC"] * 6, "O", *two, *two, "O", "O", "O", "B-X"]
    assert [learner.task.labels[number] for number in row.labels] == wanted


def test_an_entity_in_a_cut_ending_counts_as_missed():
    made = trained("tagging", steps=120, learning_rate=1e-2)
    long = Tagged(("a", *"c" * 40, "b"), ("B-PER", *"O" * 40, "B-LOC"))
    scorer = Evaluator(made.learner, [long])
    assert "1 of 1 examples were truncated" in str(scorer.notes[0])
    assert scorer.score().metrics["recall"] == 50


def test_rows_that_do_not_fit_are_counted():
    pairs = [Pair("ab", "ba"), Pair("a" * 99, "b"), Pair(" ", "b")]
    made = new(pairs, pairs[:1], network=SMALLEST, vocabulary_size=0)
    assert [str(note)[:29] for note in made.notes] == ["2 of 3 examples were left out"]
    with pytest.raises(vt.InputError, match="None of the 2 examples"):
        new(pairs[1:], network=SMALLEST, vocabulary_size=0)


def test_held_out_text_is_predicted_once_a_character():
    learner = trainer("language_model").learner
    text = "abcdefgh" * 11
    rows = encode(learner, [Passage(text)]).rows
    assert "".join(learner.checkpoint.vocabulary.text(row.labels) for row in rows) == text[1:]
    assert "".join(learner.checkpoint.vocabulary.text(row.inputs) for row in rows) == text[:-1]


@pytest.mark.parametrize("task", ["classification", "tagging"])
def test_guessing_hidden_tokens_changes_what_is_learned(task):
    plain, guessing = (trained(task, steps=3, reconstruction=weight) for weight in (0, 1))
    assert plain.evaluate().loss != guessing.evaluate().loss


def test_the_baseline_equals_torchs_bidirectional_lstm_whatever_the_padding():
    ours = Lstm(Config("tagger", vocab_size=9, layers=1, d_model=8, heads=1)).eval()
    theirs = torch.nn.LSTM(8, 4, batch_first=True, bidirectional=True)
    forwards, backwards = (lstm.state_dict() for lstm in ours.layers[0])
    theirs.load_state_dict(forwards | {f"{name}_reverse": w for name, w in backwards.items()})
    ids = torch.tensor([[3, 4, 5, 6, 0, 0]])
    wanted = ours.head(theirs(ours.embedding(ids[:, :4]))[0])
    torch.testing.assert_close(ours(ids)[:, :4], wanted)


@pytest.mark.parametrize(
    ("task", "settings", "said"),
    [
        ("translation", {"model": "lstm"}, "not translation"),
        ("translation", {"lora": True}, "LoRA is for Hugging Face"),
        ("translation", {"reconstruction": 1}, "reconstruction works only"),
        ("tagging", {"network": {"heads": 5}}, "5 heads do not divide"),
        ("tagging", {"network": {"depth": 5}}, "depth"),
    ],
)
def test_settings_that_cannot_work_say_why(task, settings, said):
    with pytest.raises(vt.InputError, match=said):
        trained(task, **settings)


def test_one_label_is_refused():
    with pytest.raises(vt.InputError, match="label “same”"):
        new([Labelled("a", "same"), Labelled("b", "same")])


def test_a_long_text_is_read_in_pieces_and_none_is_lost():
    learner = trainer("language_model").learner
    rows = encode(learner, [Passage("abc" * 100_000)]).rows
    assert sum(len(row.labels) for row in rows) == 300_000 - 2  # all but each piece's first

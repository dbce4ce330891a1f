"""Each task's rows, loss and gradients, against transformers' own tokenizer calls and models."""

import numpy as np
import pytest
import torch
import transformers as hf

import viz_transformer as vt
from tests.models import tiny
from tests.training.samples import examples, trainer
from viz_transformer.tasks.tokenization import IGNORED
from viz_transformer.training.batches import corrupted, encode, padded
from viz_transformer.training.evaluation import Evaluator
from viz_transformer.training.examples import Conversation, LabelledPair, Question
from viz_transformer.training.splitting import hold_out

TEMPLATE = (
    "{% for m in messages %}<s>{{ m.role }}\n{{ m.content | trim }}</s>\n{% endfor %}"
    "{% if add_generation_prompt %}<s>assistant\n{% endif %}"
)
HEADS = {
    "pair_classification": "SequenceClassification",
    "regression": "SequenceClassification",
    "multi_label": "SequenceClassification",
    "question_answering": "QuestionAnswering",
    "fill_mask": "MaskedLM",
    "chat": "CausalLM",
}


@pytest.fixture(scope="module")
def bases(tmp_path_factory):
    folders = {family: tmp_path_factory.mktemp(family) for family in ("bert", "roberta", "llama")}
    for family, folder in folders.items():
        _, tokenizer = tiny.save(folder, family, max_position_embeddings=100)
        if family == "llama":
            tokenizer.chat_template = TEMPLATE
            tokenizer.save_pretrained(folder)
    return {family: str(folder) for family, folder in folders.items()}


def tuner(task, bases, family="bert", **settings):
    return trainer(task, model=bases["llama" if task == "chat" else family], **settings)


def their_arguments(task, learner, chosen, rows):
    """From the examples and their tokenizer, except where the rows' randomness is ours."""
    if task in ("fill_mask", "chat"):
        ids, labels = [row.inputs for row in rows], [row.labels for row in rows]
        if task == "chat":  # transformers shifts the labels itself
            ids = [np.append(x, y[-1]) for x, y in zip(ids, labels, strict=True)]
            labels = [np.append(IGNORED, y) for y in labels]
        mask = padded([np.ones_like(row) for row in ids], 0)
        return {"input_ids": padded(ids, 1), "attention_mask": mask, "labels": padded(labels, -100)}
    pairs = [example.pair for example in chosen] if task != "multi_label" else None
    found = learner.tokenizer([e.text for e in chosen], pairs, padding=True, return_tensors="pt")
    names = learner.task.labels
    if task == "question_answering":
        spans = [
            [found.char_to_token(i, e.start + at, 1) for at in (0, len(e.answers[0]) - 1)]
            if e.answers
            else [0, 0]
            for i, e in enumerate(chosen)
        ]
        starts, ends = torch.tensor(spans).T
        return {**found, "start_positions": starts, "end_positions": ends}
    labels = {
        "pair_classification": lambda e: names.index(e.label),
        "regression": lambda e: e.score,
        "multi_label": lambda e: [float(name in e.labels) for name in names],
    }[task]
    return {**found, "labels": torch.tensor(list(map(labels, chosen)))}


@pytest.mark.parametrize("family", ["bert", "roberta"])
@pytest.mark.parametrize("task", HEADS)
def test_the_loss_and_one_steps_gradients_equal_transformers(task, family, bases, tmp_path):
    made = tuner(task, bases, family, lora=False, label_smoothing=0)
    made.learner.save(tmp_path)
    # Our chat model pads with its end token, whose embedding must still get a gradient.
    options = {"pad_token_id": None} if task == "chat" else {}
    theirs = getattr(hf, f"AutoModelFor{HEADS[task]}").from_pretrained(tmp_path, **options)
    chosen = made.rows.examples[:8]
    rows = corrupted(made.learner, made.rows.rows[:8], 0)
    loss, objective = made.losses(rows)
    objective.backward()
    wanted = theirs(**their_arguments(task, made.learner, chosen, rows)).loss
    wanted.backward()
    assert loss.item() == pytest.approx(wanted.item(), rel=1e-5)
    for name, parameter in made.learner.trainable().items():
        gradient = theirs.get_parameter(name).grad
        torch.testing.assert_close(parameter.grad, gradient, atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize("task", HEADS)
def test_a_tuned_model_improves_and_scores_the_same_once_saved(task, bases, tmp_path):
    made = tuner(task, bases, learning_rate=1e-2 if task == "chat" else 3e-3, steps=40)
    assert made.learner.start == ("lora" if task == "chat" else "hub")
    before = made.evaluate()
    made.advance(40)
    after = made.evaluate()
    assert after.loss < before.loss
    made.learner.save(tmp_path)
    loader = getattr(hf, f"AutoModelFor{HEADS[task]}")
    _, report = loader.from_pretrained(tmp_path, output_loading_info=True)
    assert not report["missing_keys"] and not report["unexpected_keys"]
    loaded = Evaluator(vt.load(tmp_path, device="cpu"), hold_out(examples(task)).dev).score()
    assert loaded.with_loss() == pytest.approx(after.with_loss(), abs=1e-2)


def test_only_the_assistants_turns_and_their_end_tokens_count(bases):
    learner = tuner("chat", bases).learner
    roles = ("system", "user", "assistant", "user", "assistant")
    chat = Conversation(roles, ("the dogs", "the cat sat", "the cat", "one 猫", "two 我"))
    [row] = encode(learner, [chat]).rows
    tokenizer = learner.tokenizer
    assert tokenizer.decode(row.labels[row.labels >= 0]).replace(" ", "") == "thecat</s>two我</s>"
    whole = tokenizer.apply_chat_template(chat.messages)["input_ids"]
    assert [*row.inputs, row.labels[-1]] == whole[: len(row.inputs) + 1]
    model, asked = learner.model(), chat.messages[:-1]
    prompt = tokenizer.apply_chat_template(asked, add_generation_prompt=True)["input_ids"]
    assert list(model.prompt_ids(asked)) == prompt


def test_a_long_pair_is_truncated_as_the_tokenizer_would(bases):
    learner = tuner("pair_classification", bases).learner
    limit = learner.backend.max_length
    for first, second in ((3, 2 * limit), (2 * limit, 3), (3 * limit, 2 * limit)):
        example = LabelledPair("a " * first, "b " * second, "without")
        [row] = encode(learner, [example]).rows
        theirs = learner.tokenizer(example.text, example.pair, truncation=True, max_length=limit)
        assert row.inputs.tolist() == theirs["input_ids"]
        assert row.type_ids.tolist() == theirs["token_type_ids"]


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_every_window_points_at_the_answer_or_at_the_first_token(family, bases):
    learner = tuner("question_answering", bases, family).learner
    before = "one  two, " * learner.backend.max_length
    example = Question("the cat?", f"{before}the garden{' three' * 40}", ("the garden",))
    rows = encode(learner, [example]).rows
    spans = [learner.tokenizer.decode(r.inputs[r.labels[0] : r.labels[1] + 1]) for r in rows]
    assert {span.strip() for span in spans} == {
        "the garden",
        learner.tokenizer.decode(rows[0].inputs[:1]),
    }
    assert max(len(row.inputs) for row in rows) <= learner.backend.max_length


def test_a_long_passage_gets_the_best_span_of_transformers_own_windows():
    network, tokenizer = tiny.build("bert", "QuestionAnswering", max_position_embeddings=25)
    question, passage = "the cat", " ".join(tiny.CORPUS[:3] * 3).replace(",", "").lower()
    windows = tokenizer(
        question,
        passage,
        truncation="only_second",
        max_length=25,
        stride=10,
        return_overflowing_tokens=True,
        return_offsets_mapping=True,
    )
    spans = []
    for w, offsets in enumerate(windows["offset_mapping"]):
        output = network(
            **{name: torch.tensor([windows[name][w]]) for name in ("input_ids", "token_type_ids")}
        )
        starts, ends = output.start_logits[0].tolist(), output.end_logits[0].tolist()
        inside = [i for i, text in enumerate(windows.sequence_ids(w)) if text == 1]
        spans += [
            (starts[i] + ends[j], w, passage[offsets[i][0] : offsets[j][1]])
            for i in inside
            for j in inside
            if i <= j
        ]
    _, best, wanted = max(spans)
    model = vt.wrap(network, tokenizer)
    trace = model.trace(question, pair=passage)
    assert model.predict([(question, passage)]) == [trace.answer.text] == [wanted]
    [note] = [note for note in trace.notes if note.key == "notes.best_window"]
    assert note.values == {"number": best + 1, "count": len(windows["input_ids"])}


def test_masking_follows_berts_shares(bases):
    made = tuner("fill_mask", bases, count=3000)
    rows, mask_id = corrupted(made.learner, made.rows.rows, 1), made.learner.task.mask_id
    inputs, labels = (np.concatenate([row[i] for row in rows]) for i in (0, 1))
    original = np.concatenate([row.inputs for row in made.rows.rows])
    chosen, is_text = labels >= 0, ~np.isin(original, made.learner.tokenizer.all_special_ids)
    assert (inputs == original)[~chosen].all() and is_text[chosen].all()
    assert chosen.sum() / is_text.sum() == pytest.approx(0.15, abs=0.01)
    assert (inputs[chosen] == mask_id).mean() == pytest.approx(0.8, abs=0.03)
    assert (inputs == labels)[chosen].mean() == pytest.approx(0.1, abs=0.03)

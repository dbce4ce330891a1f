"""Retention: a fine-tune's scores on its new data, and on what its model could do before.

A fall in the second is catastrophic forgetting, which a score on the new data cannot show.
"""

from collections.abc import Iterator, Sequence
from statistics import fmean

from viz_transformer.data.builtin.everyday import everyday_pairs
from viz_transformer.models.base import Model
from viz_transformer.models.native.model import NativeModel
from viz_transformer.strings import Message, Text
from viz_transformer.tasks import TASKS
from viz_transformer.tasks.seq2seq import sentence_chrf, translation_metrics
from viz_transformer.training.evaluation import Evaluator, evenly_spaced
from viz_transformer.training.examples import Example, Passage, Splits
from viz_transformer.training.learners.base import Learner
from viz_transformer.training.loop import Trainer
from viz_transformer.training.runs import eval_sets, samples
from viz_transformer.training.runs.dataset import has_short_targets
from viz_transformer.training.runs.records import Retention, RetentionScore, RetentionSet, Sample
from viz_transformer.training.splitting import unseen

MAX_EXAMPLES = 200
MAX_HF_EXAMPLES = 50  # a Hugging Face model is slower
ILLUSTRATIONS = 3


def evaluate_before(trainer: Trainer, base_name: str, data: Splits) -> Retention:
    learner, model = trainer.learner, trainer.learner.model(base_name)
    old = [
        make_set(learner, model, title, examples)
        for title, known in old_examples(model, data)
        if (examples := unseen(known, data.train))
    ]
    new = data.train
    if not isinstance(new[0], Passage):  # those that fit, once each, and no augmented copies
        fitting = set(trainer.rows.examples)
        new = [example for example in new if example in fitting] or trainer.rows.examples
    return Retention(make_set(learner, model, Message("runs.your_examples"), new), old)


def evaluate_after(learner: Learner, retention: Retention) -> None:
    model = learner.model()
    for each in filter(None, [retention.new, *retention.old]):
        each.after = evaluate(learner, model, each.examples, each.samples, each.metric)


def old_examples(model: Model, data: Splits) -> Iterator[tuple[Text, Sequence[Example]]]:
    """Examples of what the model could do. One that was trained here knows only its own data."""
    if data.earlier:
        yield Message("runs.earlier_examples", model=model.info.name), data.earlier.dev
    if isinstance(model, NativeModel) and model.task.is_seq2seq:
        if everyday := everyday_pairs(model.checkpoint.text):
            yield Message("runs.everyday"), everyday.dev
    elif not data.earlier:
        dataset = eval_sets.set_for(model)
        # Lone sentences say nothing about a model of pairs, masks or conversations.
        if dataset.data.task == data.task or TASKS[data.task].can_rehearse:
            yield Message("runs.built_in_set", source=dataset.name), dataset.data.dev


def make_set(learner: Learner, model: Model, name: Text, pool: Sequence[Example]) -> RetentionSet:
    limit = MAX_EXAMPLES if isinstance(model, NativeModel) else MAX_HF_EXAMPLES
    examples = eval_sets.with_model_labels(model, evenly_spaced(eval_sets.subsample(pool), limit))
    data = Splits(examples, examples)
    if not eval_sets.can_score(model, data):  # its own outputs become the references
        outputs = samples.outputs(model, [Sample(example.text, "") for example in examples])
        shown = [Sample(e.text, output) for e, output in zip(examples, outputs, strict=True)]
        before = RetentionScore(100, outputs, [100] * len(outputs))
        return RetentionSet(name, [], shown, "agreement", before)
    shown = [*map(samples.as_sample, examples)]
    if not learner.task.has_exact_outputs:  # these only illustrate the score
        shown = evenly_spaced(list(samples.validation_samples(data)), ILLUSTRATIONS)
    metric = "exact_match" if has_short_targets(data) else learner.task.main_metric
    before = evaluate(learner, model, examples, shown, metric)
    return RetentionSet(name, examples, shown, metric, before)


def evaluate(
    learner: Learner, model: Model, examples: list[Example], shown: list[Sample], metric: str
) -> RetentionScore:
    outputs, references = samples.outputs(model, shown), [sample.reference for sample in shown]
    scores = output_scores(learner, outputs, references)
    if metric in ("agreement", "exact_match"):
        score = 100 * fmean(each == 100 for each in scores)
    elif metric == "bleu":
        score = translation_metrics(outputs, references)[metric]
    else:
        score = Evaluator(learner, examples).score().metrics[metric]
    return RetentionScore(score, outputs, scores)


def output_scores(learner: Learner, outputs: list[str], references: list[str]) -> list[float]:
    pairs = list(zip(outputs, references, strict=True))
    if not learner.task.is_seq2seq:
        return [100.0 * (output == reference) for output, reference in pairs]
    # By token ids, since a model that normalises its targets was never taught 貓 or a curly quote.
    encode = learner.processor.encode_targets
    ids = zip(encode(outputs), encode(references), strict=True)
    return [
        100.0 if output_ids == reference_ids else min(99.0, sentence_chrf(*pair))
        for (output_ids, reference_ids), pair in zip(ids, pairs, strict=True)
    ]

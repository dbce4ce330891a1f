"""What a fine-tune has learnt, and what it has forgotten of what its model could do before.

The second is known as catastrophic forgetting. A score on the new data alone cannot show it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean

from viz_transformer.data.builtin.everyday import everyday_pairs
from viz_transformer.models.base import Model
from viz_transformer.models.native.base import OwnModel
from viz_transformer.strings import Message, Text
from viz_transformer.training import metrics
from viz_transformer.training.examples import Example, Passage, Splits
from viz_transformer.training.learners.base import Learner
from viz_transformer.training.runs import samples
from viz_transformer.training.runs.orders import has_short_answers
from viz_transformer.training.runs.records import Attempt, Check, Retention, Sample
from viz_transformer.training.scoring import Scorer, spread
from viz_transformer.training.shrinking import sets
from viz_transformer.training.splitting import unseen

MOST_EXAMPLES = 200
MOST_SLOW = 50  # for a Hugging Face model
CONTINUATIONS = 3


def before(learner: Learner, name: str, data: Splits, taught: Sequence[Example]) -> Retention:
    """`name` is the base model's, and `taught` the examples that were short enough to train on."""
    model = learner.model(name)
    forgotten = [
        first_check(learner, model, source, examples)
        for source, known in known_sets(model, data)
        if (examples := unseen(known, data.train))
    ]
    learnt = data.train if data.task == "language_model" else taught
    return Retention(first_check(learner, model, Message("runs.your_examples"), learnt), forgotten)


def after(learner: Learner, retention: Retention) -> None:
    model = learner.model()
    for check in filter(None, [retention.learnt, *retention.forgotten]):
        check.after = attempt(learner, model, check.examples, check.samples, check.metric)


def known_sets(model: Model, data: Splits) -> Iterator[tuple[Text, Sequence[Example]]]:
    """Examples of what the model could do. One that was trained here knows only its own data."""
    if data.earlier:
        yield Message("runs.earlier_examples", model=model.info.name), data.earlier.dev
    if isinstance(model, OwnModel) and data.task == "translation":
        if everyday := everyday_pairs(model.checkpoint.text):
            yield Message("runs.everyday"), everyday.dev
    elif not data.earlier:
        usual = sets.usual_material(model)
        yield Message("runs.built_in_set", source=usual.source), usual.data.dev


def first_check(learner: Learner, model: Model, source: Text, given: Sequence[Example]) -> Check:
    most = MOST_EXAMPLES if isinstance(model, OwnModel) else MOST_SLOW
    examples = sets.in_models_words(model, spread(sets.sample(given), most))
    data = Splits(examples, examples)
    if not sets.answers_fit(model, data):
        asked = [Sample(example.text, "") for example in examples]
        outputs = samples.outputs(model, asked)
        shown = [replace(sample, wanted=o) for sample, o in zip(asked, outputs, strict=True)]
        return Check(source, [], shown, "agreement", Attempt(100, outputs, [100] * len(outputs)))
    is_text = isinstance(examples[0], Passage)
    shown = [*map(samples.as_sample, examples)]
    if is_text:  # perplexity is the score, and these only illustrate it
        shown = spread(list(samples.held_out_samples(data)), CONTINUATIONS)
    metric = "exact_match" if has_short_answers(data) else metrics.LEADING[data.task]
    return Check(source, examples, shown, metric, attempt(learner, model, examples, shown, metric))


def attempt(
    learner: Learner, model: Model, examples: list[Example], shown: list[Sample], metric: str
) -> Attempt:
    outputs, wanted = samples.outputs(model, shown), [sample.wanted for sample in shown]
    marks = marked(learner, outputs, wanted)
    if metric in ("agreement", "exact_match"):
        score = 100 * fmean(mark == 100 for mark in marks)
    elif metric == "bleu":
        score = metrics.translation_metrics(outputs, wanted)[metric]
    else:
        score = Scorer(learner, examples).score().metrics[metric]
    return Attempt(score, outputs, marks)


def marked(learner: Learner, outputs: list[str], wanted: list[str]) -> list[float]:
    if learner.task != "translation":
        return [100.0 * (given == right) for given, right in zip(outputs, wanted, strict=True)]
    # By tokens, since a model that cleans its targets was never taught 貓 or a curly quote.
    tokens = zip(learner.target_ids(outputs), learner.target_ids(wanted), strict=True)
    return [
        100.0 if given == right else min(99.0, metrics.sentence_chrf(output, target))
        for (given, right), output, target in zip(tokens, outputs, wanted, strict=True)
    ]

"""Attribution: a signed score for each input token, which says how much it made an output."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from viz_transformer.errors import InputError
from viz_transformer.explain.attribution import generated
from viz_transformer.explain.attribution.faithfulness import (
    deletion_curves,
    deletion_passes,
    removal_counts,
)
from viz_transformer.explain.attribution.methods import METHODS, change_from_baseline
from viz_transformer.explain.attribution.objective import (
    Advance,
    Objective,
    PhotoObjective,
    TextObjective,
)
from viz_transformer.explain.attribution.result import Attribution, Comparison
from viz_transformer.explain.attribution.targets import OUTPUTS, input_tokens, is_against_itself
from viz_transformer.explain.result import Progress
from viz_transformer.models import limits
from viz_transformer.models.base import Model
from viz_transformer.models.fast_linear import with_fast_linear
from viz_transformer.models.text import TextModel

DEFAULT_METHOD = "attnlrp"  # the most faithful in docs/benchmarks.md, and among the cheapest


def attribute(
    model: Model,
    text: Any = "",
    method: str = "auto",
    *,
    pair: str | None = None,
    target: Any = None,
    against: Any = None,
    image: Any = None,
    max_new_tokens: int | None = None,
    output: int = 0,
    compare: bool | Iterable[str] = False,
    progress: Progress | None = None,
) -> Attribution:
    """See `Model.attribute`."""
    method = DEFAULT_METHOD if method == "auto" else method
    check_methods([method], "method")
    check_methods(others := list(METHODS) if compare is True else limits.text_list(compare or ()))
    objective = objective_of(model, text, pair, target, against, image, max_new_tokens, output)
    output = 0 if model.task.generates and against is not None else output
    check_output(output, len(objective.outputs))
    single, compared = objective.only(output), {method, *others}
    passes = METHODS[method].passes(objective) + bool(others) * comparison_passes(single, compared)
    advance = counting(progress, passes)
    result = replace(attribution(objective, method, advance), output=output)
    return replace(result, comparison=comparison(single, compared, advance)) if others else result


def check_methods(names: Iterable[Any], field: str = "compare") -> None:
    for name in names:
        if not isinstance(name, str) or name not in METHODS:
            known = ", ".join(METHODS)
            raise InputError("attribution.no_such_method", field, name=str(name)[:40], known=known)


def check_output(output: Any, count: int) -> None:
    if not isinstance(output, int | np.integer) or output not in range(count):
        raise InputError("attribution.no_such_output", "output", last=count - 1)


def check_explainable(model: Model) -> None:
    model.check_has_answer()
    writes_text = model.task.generates and isinstance(model, TextModel)
    if not writes_text and model.task.model_task not in OUTPUTS:
        raise InputError("attribution.cannot_explain", "model", model=model.info.name)


def objective_of(
    model: Model,
    text: Any = "",
    pair: str | None = None,
    target: Any = None,
    against: Any = None,
    image: Any = None,
    max_new_tokens: int | None = None,
    output: int = 0,
) -> Objective:
    """Runs the model, and finds the outputs that the arguments name."""
    check_explainable(model)
    fast = model.with_network(with_fast_linear(model.network))
    if isinstance(fast, TextModel) and model.task.generates:
        prompt = fast.prompt(text)
        limits.check_inputs(model.info, prompt, image)
        tokens = fast.tokenize(prompt, pair)
        written = generated.written_tokens(fast, tokens, target, max_new_tokens)
        outputs = generated.each_token(written)
        if against is not None:
            check_output(output, len(written))
            outputs = [generated.contrast(fast, tokens, written, against, output)]
            written = written[: outputs[0].choices[0][0] + 1]
        # A language model reads its output after its input, all but the last token.
        ids = [token.id for token in (written if model.task.is_seq2seq else written[:-1])]
        trace = fast.trace(prompt, target=ids)
        read_back = trace.stack("cross").queries if model.task.is_seq2seq else tuple(written[:-1])
        return TextObjective(model, trace, tuple(tokens), tuple(outputs), read_back, tuple(written))
    trace = fast.trace(text, pair=pair, image=image)
    if trace.answer is None:
        raise InputError("hub.needs_mask", "text", mask=model.info.mask_token)
    outputs = OUTPUTS[model.task.model_task](model, trace, trace.answer, target, against)
    if any(map(is_against_itself, outputs)):
        raise InputError("attribution.against_itself", "against")
    if trace.photo:
        return PhotoObjective(model, trace, input_tokens(trace), tuple(outputs))
    places = frozenset(position for each in outputs for position in each.positions)
    return TextObjective(model, trace, input_tokens(trace), tuple(outputs), pointed_at=places)


def counting(progress: Progress | None, total: int) -> Advance:
    done = 0

    def advance(passes: int) -> None:
        nonlocal done
        done += passes
        if progress:
            progress(done, total)

    return advance


def attribution(objective: Objective, method: str, advance: Advance) -> Attribution:
    scores, values = METHODS[method].scores(objective, advance), objective.intact
    error = None
    if method == "integrated_gradients":
        error = (scores.sum(1) - change_from_baseline(objective)).float().numpy()
    return Attribution(
        objective.model.info.name,
        method,
        objective.tokens,
        [output.label for output in objective.outputs],
        scores.float().numpy(),
        values.float().numpy(),
        values.sigmoid().float().numpy() if objective.is_probability else None,
        [output.against for output in objective.outputs if output.rivals],
        getattr(objective, "written", ()),
        error,
        photo=objective.trace.photo,
        notes=objective.trace.notes,
    )


def comparison_passes(single: Objective, methods: Collection[str]) -> int:
    scoring = sum(METHODS[name].passes(single) for name in methods)
    return scoring + deletion_passes(single, len(methods))


def comparison(single: Objective, methods: Collection[str], advance: Advance) -> Comparison:
    """For an objective with one output: each method's scores, and their deletion curves."""
    found = {name: attribution(single, name, advance) for name in METHODS if name in methods}
    scores = {name: each.scores[0] for name, each in found.items()}
    errors = (each.completeness_error for each in found.values())
    error = next((float(each[0]) for each in errors if each is not None), None)
    curves = deletion_curves(single, scores, advance)
    return Comparison(scores, removal_counts(single), curves, error)

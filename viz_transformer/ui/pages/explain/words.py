"""The Words tab: which input tokens made the answer, by which method, and how faithfully."""

from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Annotated, Any

from pydantic import Field

from viz_transformer.errors import InputError
from viz_transformer.explain import attribution as explain
from viz_transformer.explain.attribution import Attribution, Comparison
from viz_transformer.explain.attribution.editing import Edited, removable_words, without_words
from viz_transformer.explain.attribution.methods import METHODS
from viz_transformer.explain.attribution.objective import Objective
from viz_transformer.explain.result import Progress
from viz_transformer.models.base import Model
from viz_transformer.models.text import text_model
from viz_transformer.strings import Message
from viz_transformer.ui.components.blocks import Block
from viz_transformer.ui.components.experiments import not_applicable_card
from viz_transformer.ui.components.sharing import call
from viz_transformer.ui.context import RequestContext
from viz_transformer.ui.pages.explain import words_cards as cards
from viz_transformer.ui.pages.explain.background import computed, offer_csv
from viz_transformer.ui.server import quotas

TIED_TO_TEXT = ("answer", "against", "output", "without", "key")
QUICK_OPERATIONS = 1.5e12  # a method that needs more is compared only on request
COMPARISON_PATIENCE = 0.2  # seconds for which the first picture waits for the others


@dataclass(frozen=True)
class WordsParams:
    method: str = explain.DEFAULT_METHOD
    answer: str | None = None
    target: str | None = None  # a translation, which follows the user from page to page
    against: str | None = None
    output: Annotated[int, Field(ge=0)] = 0
    without: Annotated[str, Field(pattern=r"^\d{1,5}(\.\d{1,5}){0,99}$")] = ""  # as 11.3
    max_new_tokens: Annotated[int, Field(ge=1, le=cards.MAX_NEW_TOKENS)] = 8
    slow: bool = False


def render(context: RequestContext) -> Iterator[Block]:
    options, model = context.read(WordsParams), context.model()
    try:
        explain.check_explainable(model)
    except InputError as error:
        yield not_applicable_card(context, error.message)
        return
    if Message("hub.untrained") in model.info.notes:
        yield not_applicable_card(context, Message("attention.no_answer"))
        return
    yield cards.controls(model, options)
    try:
        yield from results(context, model, options)
    except InputError as error:
        error.field = cards.target_name(model) if error.field == "target" else error.field
        raise


def results(context: RequestContext, model: Model, options: WordsParams) -> Iterator[Block]:
    whole = Request(context, model, options, Edited(context.text, context.pair or None))
    request = whole
    if options.without:
        given = (context.text, whole.edited.pair, (*map(int, options.without.split(".")),))
        edited = context.cached(model, given, lambda: without_words(text_model(model), *given))
        request = replace(whole, edited=edited)
        before = None
        with suppress(InputError):  # an output that the whole text lacks
            before = yield from whole.attribution("attention")  # it costs no further pass
        yield cards.removal_card(edited.removed, options.without, before)
    if (result := (yield from request.attribution(options.method))) is None:
        return
    result = replace(result, output=min(options.output, len(result.outputs) - 1))
    yield cards.answer_card(result, removals(model, result, options))
    if comparison := (yield from request.comparison(result.output)):
        result = replace(result, comparison=comparison)
        yield from cards.comparison_cards(result, comparison, options.slow, context.is_owner)
    if len(result.outputs) > 1 and not result.photo:
        yield cards.matrix_card(result)
    offer_csv(context, result, "attribution")
    context.drawn = len(result.tokens)
    context.python_lines = [] if result.photo else python_lines(request, result)


@dataclass(frozen=True)
class Request:
    """Each job makes its own `Objective`, so that no finished one keeps a model alive."""

    context: RequestContext
    model: Model
    options: WordsParams
    edited: Edited

    @property
    def arguments(self) -> dict[str, Any]:
        options, task = self.options, self.model.task
        found = {
            "pair": self.edited.pair,
            "target": getattr(options, cards.target_name(self.model)),
            "against": options.against,
            "max_new_tokens": options.max_new_tokens if task.continues_text else None,
            "output": options.output if task.generates and options.against else None,
        }
        return {name: value for name, value in found.items() if value is not None}

    @property
    def key(self) -> tuple[Any, ...]:
        media = self.context.media_file
        return self.edited.text, media and media.id, *self.arguments.items()

    def objective(self) -> Objective:
        inputs = self.context.media_inputs()
        return explain.objective_of(self.model, self.edited.text, **self.arguments, **inputs)

    def counting(self, objective: Objective, passes: int, progress: Progress) -> explain.Advance:
        if (
            not self.context.is_owner
            and objective.operations(passes) > quotas.ATTRIBUTION_OPERATIONS
        ):
            raise InputError("attribution.too_much_work", "method")
        return explain.counting(progress, passes)

    def attribution(self, method: str) -> Generator[Block, None, Attribution | None]:
        explain.check_methods([method], "method")

        def work(progress: Progress) -> Attribution:
            objective = self.objective()
            advance = self.counting(objective, METHODS[method].passes(objective), progress)
            return explain.attribution(objective, method, advance)

        label = Message("attribution.working")
        return computed(self.context, self.model, ("words", method, self.key), label, work)

    def comparison(self, output: int) -> Generator[Block, None, Comparison | None]:
        slow = self.options.slow and self.context.is_owner

        def work(progress: Progress) -> Comparison:
            single = self.objective().only(output)
            methods = [
                name
                for name, method in METHODS.items()
                if slow or single.operations(method.passes(single)) <= QUICK_OPERATIONS
            ]
            advance = self.counting(single, explain.comparison_passes(single, methods), progress)
            return explain.comparison(single, methods, advance)

        key, label = ("methods", output, slow, self.key), Message("attribution.comparing")
        return computed(self.context, self.model, key, label, work, patience=COMPARISON_PATIENCE)


def removals(
    model: Model, result: Attribution, options: WordsParams
) -> list[dict[str, Any] | None]:
    """What a click on each token changes."""
    if result.photo:
        return []
    earlier = f"{options.without}." if options.without else ""
    # The answer may turn into the class that it is contrasted with.
    is_class = model.task.model_task == "classification"
    kept = {"answer": result.outputs[result.output]} if is_class and result.against else {}
    words = removable_words(result.tokens, model.info.mask_token)
    return [{"without": f"{earlier}{word.start}", **kept} if word else None for word in words]


def python_lines(request: Request, result: Attribution) -> list[str]:
    context, info = request.context, request.model.info
    loaded = call("vt.load", context.model_name)
    loaded = call(f"{loaded}.in_language", *info.translates) if info.languages else loaded
    named = ({"output": result.output} if result.output else {}) | request.arguments
    if result.comparison:
        methods = list(result.comparison.scores)
        named["compare"] = methods == list(METHODS) or methods
    language = {} if context.language == "en" else {"lang": context.language}
    figures = ["words", *(["methods", "faithfulness"] if result.comparison else [])]
    return [
        f"model = {loaded}",
        f"why = {call('model.attribute', request.edited.text, result.method, **named)}",
        *(call("why.save", f"{name}.svg", figure=name, **language) for name in figures),
    ]

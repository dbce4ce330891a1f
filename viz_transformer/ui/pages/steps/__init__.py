"""The Step by step page: a diagram of the model, and the numbers of one step beside it."""

from collections.abc import Callable, Iterator, Sequence

from viz_transformer.strings import Message
from viz_transformer.ui.components.blocks import Block, Button, Choice, Group, Paragraph, TextField
from viz_transformer.ui.components.code_listing import Formula
from viz_transformer.ui.components.page import Page
from viz_transformer.ui.context import RequestContext
from viz_transformer.ui.pages.steps import attention, experiments, layers, outputs
from viz_transformer.ui.pages.steps.blackboard import blackboard_controls, send_sheet
from viz_transformer.ui.pages.steps.diagram import diagram
from viz_transformer.ui.pages.steps.state import MARKS, StepsState, read_page
from viz_transformer.ui.pages.steps.view import StepView

STEP_VIEWS: dict[str, Callable[[StepsState], StepView]] = {
    "tokens": layers.tokens,
    "embeddings": layers.embeddings,
    "positions": layers.positions,
    "embedding_norm": layers.embedding_norm,
    "input": layers.stack_input,
    "norm": layers.norm,
    "qkv": attention.qkv,
    "scores": attention.scores,
    "scale": attention.scale,
    "bias": attention.bias,
    "mask": attention.mask,
    "softmax": attention.softmax,
    "values": attention.values,
    "join": attention.join,
    "add": layers.add,
    "norm_again": layers.norm,
    "gate": layers.gate,
    "feed_forward": layers.feed_forward,
    "add_again": layers.add,
    "add_parallel": layers.add_parallel,
    "layer": layers.layer,
    "output": layers.stack_output,
    "logits": outputs.logits,
    "probabilities": outputs.probabilities,
    "loss": outputs.loss,
    "lens": experiments.lens,
    "forcing": experiments.forcing,
}
MAX_SEGMENTS = 4  # more layers or heads than this are chosen from a menu


def render(context: RequestContext) -> Iterator[Block]:
    context.shares_head = context.parameters.get("example") != "blackboard"
    page = read_page(context, STEP_VIEWS)
    yield Group("walk", [map_card(page), step_card(page, STEP_VIEWS[page.step.name](page))])
    context.drawn = len(page.trace.stack(page.step.stack).keys)
    if page.numbers:
        send_sheet(page)


def map_card(page: StepsState) -> Block:
    examples = {"text": Message("steps.your_text"), "blackboard": Message("blackboard.name")}
    restart = dict.fromkeys(["step", "layer", "head", "label", "unscaled", "by_d_model", *MARKS])
    label = Message("steps.example")
    choice = Choice(
        "example", label, page.options.example, examples, show_label=False, also=restart
    )
    sizes = None
    if page.forward_pass.architectures:
        pruned = len(page.trace.removed)
        key = "shrinking.sizes_pruned" if pruned else "steps.sizes"
        sizes = Paragraph(Message(key, **vars(page.architecture), count=pruned), "hint")
    controls = blackboard_controls(page) if page.numbers else None
    return Group("map card", [choice, controls, diagram(page), sizes])


def step_card(page: StepsState, view: StepView) -> Block:
    about = Paragraph(Message(f"steps.about_{view.about}", **view.values))
    row = [Paragraph(part, "sign") if isinstance(part, str) else part for part in view.row]
    notes = [Paragraph(note, "note") for note in page.trace.notes]
    return Group(
        "scene card",
        [
            heading(page),
            toolbar(page),
            Group("explanation", [Formula(view.formula), about]),
            Group("equation small" if page.numbers else "equation", row),
            *view.below,
            *notes,
            source(page, view) if view.quotes else None,
        ],
    )


def heading(page: StepsState) -> Block:
    steps = page.steps
    at = steps.index(page.step)

    def move(label: str, index: int, key: str, style: str = "") -> Button:
        exists = index in range(len(steps))
        change = page.go_to(steps[index]) if exists else {}
        return Button(Message(label), change, style=style, shortcut=key, disabled=not exists)

    moves = [
        Paragraph(f"{at + 1} / {len(steps)}", "hint"),
        move("steps.back", at - 1, "ArrowLeft"),
        move("steps.next", at + 1, "ArrowRight", "primary"),
    ]
    title = Paragraph(Message(f"steps.title_{page.step.name.removesuffix('_again')}"), "large")
    return Group("top row", [title, *selectors(page), Group("moves row end", moves)])


def selectors(page: StepsState) -> Iterator[Block]:
    """Only those that change this step's picture."""
    layer_count, head_count = page.trace.shapes[page.step.stack]
    in_attention = page.box.name.endswith("_attention")
    if layer_count > 1 and (page.box.in_layer or page.step.name == "output"):
        yield index_choice("layer", Message("picture.layer_axis"), page.layer, range(layer_count))
    if head_count > 1 and in_attention:
        yield index_choice("head", Message("picture.head_axis"), page.head, page.heads)
    shows_target = page.step.side == "decoder" and page.step.name in ("tokens", "loss", "forcing")
    if page.task.is_seq2seq and shows_target:
        hint, unmark = Message("attention.target"), dict.fromkeys(MARKS)
        yield TextField(
            "target", hint, page.options.target, hint, show_label=False, style="target", also=unmark
        )
    if page.step.name not in ("scale", "softmax") or (page.factor and page.own_scale == 1):
        yield from (switch for switch in attention.scaling_toggles(page) if switch.value)


def index_choice(name: str, label: Message, value: int, among: Sequence[int]) -> Block:
    options, count = {str(index): str(index) for index in among}, len(among)
    return Choice(name, label, value, options, "segments" if count <= MAX_SEGMENTS else "menu")


def toolbar(page: StepsState) -> Block | None:
    """The steps inside a box that has several."""
    if len(page.box.steps) == 1:
        return None
    parts = [
        Button(
            Message(f"steps.part_{step.name}"),
            page.go_to(step),
            style="chip selected" if step == page.step else "chip",
        )
        for step in page.box.steps
    ]
    return Group(
        "substeps row", [Paragraph(Message(f"steps.box_{page.box.name}"), "label"), *parts]
    )


def source(page: StepsState, view: StepView) -> Block:
    quotes = [
        Group("quote", [Paragraph(quote.code, "code"), Paragraph(quote.place, "hint")])
        for quote in view.quotes
    ]
    quotes_nn = any(quote.place.startswith("nn/") for quote in view.quotes)
    is_native = page.forward_pass.config or not quotes_nn
    return Group(
        "source", [None if is_native else Paragraph(Message("steps.not_ours"), "hint"), *quotes]
    )


PAGE = Page(
    render,
    tied_to_text=(*MARKS, "label"),
    tied_to_target=MARKS,
    tied_to_model=("unscaled", "by_d_model"),
    on_run={"example": "text"},  # and not the blackboard
)
